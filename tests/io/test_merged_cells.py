"""Merged cells are read where they have one meaning, and are otherwise named."""

import re

import openpyxl
import pytest
import xlwt
from odf import opendocument, table, text
from openpyxl.utils import range_boundaries

import latentia as lt
from latentia.io.workbooks import sheet_as_text


def write_xlsx(path, rows, merges):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    book.save(path)


def write_xls(path, rows, merges):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data", cell_overwrite_ok=True)
    for left, top, right, bottom in map(range_boundaries, merges):
        sheet.merge(top - 1, bottom - 1, left - 1, right - 1)
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            sheet.write(i, j, value)
    book.save(path)


def write_ods(path, rows, merges):
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="data")
    spans = {
        (top, left): {"numberrowsspanned": end - top + 1, "numbercolumnsspanned": right - left + 1}
        for left, top, right, end in map(range_boundaries, merges)
    }
    for i, row in enumerate(rows, 1):
        sheet.addElement(line := table.TableRow())
        for j, value in enumerate(row, 1):
            line.addElement(cell := table.TableCell(**spans.get((i, j), {})))
            if isinstance(value, str):
                cell.setAttribute("valuetype", "string")
                cell.addElement(text.P(text=value))
            elif value is not None:
                cell.setAttribute("valuetype", "float")
                cell.setAttribute("value", value)
    book.spreadsheet.addElement(sheet)
    book.save(path)


@pytest.fixture(params=[write_xlsx, write_xls, write_ods])
def workbook(request, tmp_path):
    def make(rows, *merges):
        path = tmp_path / request.param.__name__.replace("_", ".")
        request.param(path, rows, merges)
        return path

    return make


NAMES, ROW = ["id", "low", "high"], ["p1", 80, 120]
TWO_ROWS = [["id", "pressure", None], [None, "low", "high"], ROW, ROW]


@pytest.mark.parametrize(
    ("rows", "merges", "message"),
    [
        ([NAMES, ROW, ["p2", 90, None]], ["B3:C3"], "the row 3, at B3:C3 ('90')"),
        ([NAMES, ["Site A", None, None], ROW], ["A2:C2"], "the row 2, at A2:C2 ('Site A')"),
        ([NAMES, ROW, [None, 1, 2]], ["A2:A3"], "the rows 2 to 3, at A2:A3 ('p1')"),
        ([["id", "pressure", None], ROW, ROW], ["B1:C1"], "its header, at B1:C1 ('pressure')"),
        ([["pressure", None], [80, 120], [70, 110]], ["A1:B1"], "its header, at A1:B1"),
        (TWO_ROWS, ["A1:A2", "B1:C1"], "its header, at A1:A2 ('id')"),
    ],
)
def test_a_value_that_stands_for_several_cells_is_named(workbook, rows, merges, message):
    with pytest.raises(lt.InputError, match=re.escape(message)):
        lt.read_table(workbook(rows, *merges))


@pytest.mark.parametrize("merge", ["A1:B1", "A1:D2"])
def test_a_merged_title_is_skipped(workbook, merge):
    path = workbook([["Trial 7"], [None], ["id", "low"], ["p1", 80], ["p2", 70]], merge)
    with pytest.warns(lt.LatentiaWarning, match="Trial 7"):
        assert lt.read_table(path).to_dict("list") == {"id": ["p1", "p2"], "low": [80, 70]}


@pytest.mark.parametrize("mark", [None, "n/a"])
def test_merged_gaps_are_gaps(workbook, mark):
    found = lt.read_table(workbook([NAMES, ROW, ["p2", mark, None]], "B3:C3"))
    assert found.isna().sum().tolist() == [0, 1, 1]


def test_cells_merged_only_to_widen_a_column_are_read(workbook):
    rows = [["id", None, "low"], ["p1", None, 80], ["p2", None, 70]]
    found = lt.read_table(workbook(rows, "A1:B1", "A2:B2", "A3:B3"))
    assert found.to_dict("list") == {"id": ["p1", "p2"], "low": [80, 70]}


def test_text_cells_reach_the_text_unchanged(workbook):
    path = workbook([["id", "code"], ["001", "1.10"], ["1E2", "1.0"]])
    assert sheet_as_text(path, None).split() == ["id,code", "001,1.10", "1E2,1.0"]
