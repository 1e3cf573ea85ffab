"""A damaged file is refused, or the damage touches nothing that the fit holds."""

import json
import struct
import tracemalloc
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.persist.archive import read_archive, write_archive
from latentia.persist.files import refusing_damage

RELEASED = Path(__file__).parents[1] / "fixtures/format-1"


def bytes_of(fit):
    fit.save(file := BytesIO())
    return file.getvalue()


@pytest.fixture(params=[1, 2], ids="format {}".format)
def saved(request):
    path = RELEASED / "bfr.latentia"
    return path.read_bytes() if request.param == 1 else bytes_of(lt.load(path))


def flipped(data, bit):
    spoilt = bytearray(data)
    spoilt[bit // 8] ^= 1 << bit % 8
    return BytesIO(spoilt)


def members_of(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    """With checksums that fit the new contents."""
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def npy(array):
    np.save(file := BytesIO(), array)
    return file.getvalue()


def assert_refused_in_little_memory(file, match="damaged"):
    tracemalloc.start()
    try:
        with pytest.raises(lt.InputError, match=match):
            lt.load(file)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_a_sample_of_flipped_bits(saved):
    intact, refused = bytes_of(lt.load(BytesIO(saved))), 0
    for bit in np.random.default_rng(0).choice(8 * len(saved), 200, replace=False):
        try:
            fit = lt.load(flipped(saved, bit))
        except lt.InputError:
            refused += 1
        else:
            assert bytes_of(fit) == intact, bit
    assert refused > 150


def test_every_flipped_bit_of_a_tiny_file():
    write_archive(file := BytesIO(), {"a": np.arange(2.0), "b": np.ones(2)})
    for bit in range(8 * len(file.getvalue())):
        spoilt = flipped(file.getvalue(), bit)
        try:
            with refusing_damage(spoilt):
                version, content = read_archive(spoilt, None)
        except lt.InputError:
            continue
        assert version == 2
        assert {key: item.tolist() for key, item in content.items()} == {"a": [0, 1], "b": [1, 1]}


def test_a_flipped_bit_in_the_header_of_a_long_array():
    """A reader that stopped at the end of the smaller cells would never reach the checksum."""
    write_archive(file := BytesIO(), np.ones(100_000))
    last_digit = file.getvalue().index(b"(100000,)") + 6
    for place, bit in [(last_digit - 5, 0), (last_digit, 0), (file.getvalue().index(b"<f8"), 1)]:
        with pytest.raises(zipfile.BadZipFile, match="CRC"):
            read_archive(flipped(file.getvalue(), 8 * place + bit), None)


@pytest.mark.parametrize("shape", [(10**8,), (10**15, 10**15), (1,), (-1,), ()])
def test_a_false_shape_with_a_true_checksum(saved, shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := BytesIO(), header)
    members = members_of(saved)
    name = next(name for name in members if name.endswith(".npy"))
    spoilt = zipped(members | {name: file.getvalue() + bytes(64)})
    assert_refused_in_little_memory(spoilt, "damaged.*claims the shape")


def test_a_false_length_of_a_table_with_a_true_checksum():
    write_archive(file := BytesIO(), pd.Index(np.ones(77)))
    members = members_of(file.getvalue())
    members["0.arrows"] = members["0.arrows"].replace(*(struct.pack("<q", n) for n in (77, 10**9)))
    assert_refused_in_little_memory(zipped(members), "damaged.*[Bb]uffer")


@pytest.mark.parametrize("offsets", [[20], [24], [20, 24]], ids=["stored", "full", "both"])
def test_a_false_size_in_the_zip_directory(saved, offsets):
    spoilt, entry = bytearray(saved), saved.index(b"PK\x01\x02")
    for offset in offsets:
        struct.pack_into("<I", spoilt, entry + offset, 2**31)
    assert_refused_in_little_memory(BytesIO(spoilt))


def test_arrays_that_do_not_belong_together(saved):
    members = members_of(saved)
    name = next(name for name in members if name.endswith(".npy"))
    shorter = npy(np.load(BytesIO(members[name]))[1:])
    with pytest.raises(lt.InputError, match=r"damaged.*where the fit has"):
        lt.load(zipped(members | {name: shorter}))


def test_a_member_that_nothing_refers_to_is_checked_too(saved):
    data = zipped(members_of(saved) | {"extra": b"some bytes"}).getvalue()
    lt.load(BytesIO(data))
    with pytest.raises(lt.InputError, match="damaged"):
        lt.load(flipped(data, 8 * data.index(b"some bytes")))


@pytest.mark.parametrize("manifest", [[], {}, {"format": "2"}, {"format": 0, "content": {}}])
def test_a_foreign_manifest(manifest):
    with pytest.raises(lt.InputError, match="not a fit saved by latentia"):
        lt.load(zipped({"latentia.json": json.dumps(manifest)}))


def test_the_adapt_command_refuses_a_damaged_fit(saved, cli, tmp_path):
    spoilt = flipped(saved, 8 * saved.index(b"<f8") + 1)
    (tmp_path / "fit.latentia").write_bytes(spoilt.getvalue())
    given = RELEASED / "samples.csv", "--batch", "study", "--out", tmp_path / "out"
    status, _, text = cli("adapt", tmp_path / "fit.latentia", *given)
    assert status != 0
    assert "damaged" in text
