"""Parquet and Feather, without the digits that pandas' default conversion loses."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from latentia.io.formats.refusals import refuse_sheet

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
_STREAM_START = b"\xff\xff\xff\xff"


def read_parquet(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    from pyarrow import parquet

    refuse_sheet(path, sheet)
    return _to_pandas(parquet.read_table(path))


def read_feather(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    """Arrow's file format, or its stream format, which goes by the same suffix."""
    refuse_sheet(path, sheet)
    with pa.OSFile(str(path)) as file:
        is_stream = file.read_at(len(_STREAM_START), 0) == _STREAM_START
        file.seek(0)
        return _to_pandas((pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all())


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    exact = False
    for j, kind in enumerate(table.schema.types):
        if pa.types.is_decimal(kind):
            table = table.set_column(j, table.field(j).name, _from_decimals(table[j]))
        if not pa.types.is_floating(kind):
            exact = exact or _would_round(table[j])
    return table.to_pandas(types_mapper=_NULLABLE.get if exact else None)


def _from_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    digits = column.cast(pa.string())
    if column.type.scale > 0:
        return digits.cast(pa.float64())  # a direct cast can miss the nearest float
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:  # whole numbers this long are IDs
        return digits


def _would_round(column: pa.ChunkedArray) -> bool:
    """pandas holds integers with gaps as floats, in which long IDs merge."""
    if column.type not in _NULLABLE or not column.null_count:
        return False
    return any(abs(end or 0) > 2**53 for end in pc.min_max(column).as_py().values())
