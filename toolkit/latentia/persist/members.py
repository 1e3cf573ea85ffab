"""The members of a saved fit's zip file, each checked before anything in it is believed."""

import math
import zipfile
from io import SEEK_END, BytesIO
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

_CHUNK = 2**18
_LONGEST_HEADER = 2**12


class Members:
    """Raises ValueError or one of zipfile's errors where the file is damaged."""

    def __init__(self, file: BinaryIO) -> None:
        length = file.seek(0, SEEK_END)
        self._archive = zipfile.ZipFile(file)
        if sum(info.compress_size for info in self._archive.infolist()) > length:
            raise ValueError("its members claim more bytes than it has")

    def read_all(self) -> dict[str, Bytes]:
        return {name: self.read(name) for name in self._archive.namelist()}

    def read(self, name: str) -> Bytes:
        info = self._archive.getinfo(name)
        # Nothing is compressed, so the file's own length bounds the memory that it can ask for.
        if info.compress_type != zipfile.ZIP_STORED or info.file_size != info.compress_size:
            raise ValueError(f"{name} is compressed, or has the wrong size")
        data = np.empty(info.file_size, np.uint8)
        with self._archive.open(info) as member:
            # zipfile compares the checksum when it hands over the last byte.
            for start in range(0, len(data), _CHUNK):
                data[start : start + _CHUNK] = np.frombuffer(member.read(_CHUNK), np.uint8)
        return data


def as_array(data: Bytes) -> np.ndarray:
    """A view of a .npy member. NumPy's own reader would allocate whatever the header declares."""
    header = BytesIO(data[:_LONGEST_HEADER].tobytes())
    npy.read_magic(header)
    shape, fortran_order, dtype = npy.read_array_header_1_0(header)
    cells = data[header.tell() :]
    if dtype.hasobject:
        raise ValueError("an array holds pickled objects")
    if math.prod(shape) * dtype.itemsize != len(cells):
        raise ValueError(f"an array of {len(cells):,} bytes claims the shape {shape}")
    return cells.view(dtype).reshape(shape, order="F" if fortran_order else "C")


def as_frame(data: Bytes) -> pd.DataFrame:
    """An Arrow stream member. Arrow trusts declared lengths and offsets unless asked to check."""
    table = pa.ipc.open_stream(pa.py_buffer(data)).read_all()
    table.validate(full=True)
    return table.to_pandas()
