"""Quotes, headers, encodings and compression in text files."""

import bz2
import csv
import gzip
import io
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentia as lt
from latentia.io.delimited import split_text


def rows(delimiter, **cells):
    """200 rows of three columns. `r40_2="x"` replaces the last cell of the row on line 41."""
    table = [["id", "dose", "note"], *([f"p{i}", str(i % 7), "fine"] for i in range(1, 201))]
    for place, text in cells.items():
        row, column = map(int, place[1:].split("_"))
        table[row][column] = text
    return "".join(delimiter.join(row) + "\n" for row in table)


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize(
    ("cells", "line"),
    [
        ({"r41_2": '"big'}, 42),
        ({"r41_0": '"p41'}, 42),
        ({"r3_2": '"big'}, 4),
        ({"r200_2": '"big'}, 201),
        ({"r41_2": '"big', "r90_2": '5" wide'}, 42),
        ({"r41_2": '"big', "r90_2": '"small'}, 42),
        ({"r41_2": '"', "r42_2": '"'}, 42),  # ditto marks
        ({"r41_1": '"3', "r150_1": '4"'}, 42),
    ],
)
def test_a_stray_quote_is_refused_with_its_line(from_text, delimiter, cells, line):
    with pytest.raises(lt.InputError, match=f"Line {line} of table.csv .* stray quote"):
        from_text(rows(delimiter, **cells))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('5" wide', '5" wide'),
        ('"two\nlines, and a comma"', "two\nlines, and a comma"),
        ('"a ""word"",\n\nthen more"', 'a "word",\n\nthen more'),
    ],
)
@pytest.mark.parametrize("row", [2, 41])
def test_sound_quotes_cost_no_row(from_text, cell, text, row):
    table = from_text(rows(",", **{f"r{row}_2": cell}))
    assert (len(table), table["note"][row - 1]) == (200, text)


@given(
    notes=st.lists(st.text('ab"; \t|', min_size=1).map("x{}x".format), min_size=3, max_size=15),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(notes, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("n", 'the "note"'), *enumerate(notes)])
    names, cells = split_text(text.getvalue(), "file")
    assert (names, list(cells.typed_in(1))) == (["n", 'the "note"'], notes)


def test_a_long_cell_is_read_without_changing_the_csv_module(from_text):
    before = csv.field_size_limit()
    assert len(from_text(rows(",", r1_2="x" * 3 * before))["note"][0]) == 3 * before
    assert csv.field_size_limit() == before


@pytest.mark.parametrize(
    "header",
    ["id,age,crp\n,years,mg/L\n", "patient,baseline,\nid,age,crp\n", "id,age,crp\nID,Age,CRP\n"],
)
def test_a_header_of_two_rows_is_named(from_text, header):
    with pytest.raises(lt.InputError, match="header of two rows: line 2"):
        from_text(header + "a,61,0.5\nb,50,1.5\nc,48,2\n")


def test_a_first_row_of_gaps_is_no_header(from_text):
    assert len(from_text("id,age,crp\na,NA,\nb,50,1.5\nc,48,2\n")) == 3


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "mac_roman"])
def test_another_encoding_is_read_when_it_is_named(from_text, encoding):
    content = "site,dose (µg)\nZürich,1\nOrléans,2\n".encode(encoding)
    with pytest.raises(lt.InputError, match=r"encoding= \(--encoding\)"):
        from_text(content)
    expected = {"site": ["Zürich", "Orléans"], "dose (µg)": [1, 2]}
    assert from_text(content, encoding=encoding).to_dict("list") == expected


def test_an_unknown_encoding_is_named(from_text):
    with pytest.raises(lt.InputError, match="unknown encoding: latin-99"):
        from_text("a,b\n1,2\n", encoding="latin-99")


@pytest.mark.parametrize(("name", "pack"), [("T.CSV.GZ", gzip), ("t.tsv.Bz2", bz2)])
def test_a_suffix_may_be_in_capitals(from_text, name, pack):
    text = rows(",")
    pd.testing.assert_frame_equal(from_text(pack.compress(text.encode()), name), from_text(text))


@pytest.mark.parametrize("name", ["table.zip", "table.xlsx.gz"])
def test_an_archive_is_called_one(from_text, name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", rows(","))
    with pytest.raises(lt.InputError, match="is an archive"):
        from_text(content.getvalue(), name)
