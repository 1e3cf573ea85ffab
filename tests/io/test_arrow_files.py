"""Parquet and Feather keep every digit."""

from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

import latentia as lt

TABLE = pa.table(
    {
        "id": [2**53 + 1, 2**53, None],
        "unsigned": pa.array([2**64 - 1, None, 2**64 - 2], pa.uint64()),
        "dose": pa.array([Decimal("1.10"), None, Decimal("0.07")], pa.decimal128(38, 18)),
        "key": pa.array([2**53 + 1, 2**53, None], pa.decimal128(38, 0)),
        "long": pa.array([10**24 + 1, 10**24, None], pa.decimal128(38, 0)),
        "site": pa.array(["01", None, "1"]).dictionary_encode(),
    }
)


def write(path, opener):
    with opener(path, TABLE.schema) as writer:
        writer.write_table(TABLE)
    return path


@pytest.mark.parametrize(
    ("suffix", "opener"),
    [
        ("parquet", parquet.ParquetWriter),
        ("feather", pa.ipc.new_file),
        ("arrow", pa.ipc.new_file),
        ("arrow", pa.ipc.new_stream),
    ],
)
def test_decimals_dictionaries_and_long_integers(tmp_path, suffix, opener):
    path = write(tmp_path / f"x.{suffix}", opener)
    found = lt.read_table(path)
    values = {name: column.dropna().tolist() for name, column in found.items()}
    assert values["id"] == values["key"] == [2**53 + 1, 2**53]
    assert values["unsigned"] == [2**64 - 1, 2**64 - 2]
    assert values["dose"] == [1.1, 0.07]
    assert values["site"] == ["01", "1"]
    assert values["long"] == [
        str(10**24 + 1),
        str(10**24),
    ]


def test_a_sheet_is_refused_and_an_encoding_has_nothing_to_change(tmp_path):
    path = write(tmp_path / "x.feather", pa.ipc.new_file)
    with pytest.raises(lt.InputError, match="no sheets"):
        lt.read_table(path, sheet="data")
    assert lt.read_table(path, encoding="latin1").equals(lt.read_table(path))
