import csv

import pandas as pd

import latentia as lt
from latentia.io.csv_writer import write_csv

NAMES = ["<script>alert(1)</script>", "=1+1", r"$\bad$", 'a "b", c', "@x", "-1", "_hidden"]


def test_in_the_report(studies, tmp_path):
    X = studies.X.set_axis([f"{NAMES[0]}{j}" for j in range(60)], axis=1)
    batch = studies.batch.map({"study1": NAMES[0], "study2": NAMES[2], "study3": NAMES[-1]})
    lt.BFR().fit(X, batch=batch).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("data:image/png") == 4


def test_in_a_csv_file(tmp_path):
    table = pd.DataFrame(-0.1, index=pd.Index(NAMES, name="id"), columns=NAMES).assign(note=NAMES)
    write_csv(table, tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert not [cell for row in rows for cell in row if cell[0] in "=@"]
    pd.testing.assert_frame_equal(lt.read_table(tmp_path / "t.csv", index=True), table)
