import gzip

import numpy as np
import pandas as pd
import pytest

import latentia as lt

CLEAN = "id,age,dose,arm\n007,61,0.5,None\nNA,,1.25,drug\n9,48,-1,é\n"
EXPECTED = pd.DataFrame(
    {"age": [61, np.nan, 48], "dose": [0.5, 1.25, -1], "arm": ["None", "drug", "é"]},
    index=pd.Index(["007", "NA", "9"], name="id"),
)


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return lt.read_table(tmp_path / name, index=True)

    return save_and_read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace(",,", ",n/a,"),
        CLEAN.replace(",,", ",.,"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("1.25", "１．２５"),
        CLEAN.rstrip(),
    ],
)
def test_however_it_was_saved(read, text):
    pd.testing.assert_frame_equal(read(text), EXPECTED)


def test_gzip_and_the_short_header_that_r_writes(read):
    table = read(gzip.compress(CLEAN.removeprefix("id,").encode()), "table.csv.gz")
    pd.testing.assert_frame_equal(table.rename_axis("id"), EXPECTED)


@pytest.mark.parametrize("title", ["Trial 7\n", "Trial 7,,,\n,,,\n", "Trial 7, final\n\n"])
def test_a_title_is_skipped_and_mentioned(read, title):
    with pytest.warns(lt.LatentiaWarning, match="Trial 7"):
        pd.testing.assert_frame_equal(read(title + CLEAN), EXPECTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("cp1252"), "Windows"),
        (CLEAN + "10,33\n", "line 5 that starts '10,33' has 2 fields"),
        ("id\tx\na\t1,250\nb\t2,500\n", "decimals or thousands"),
        (CLEAN + "Total,109,0.75,\n", "'Total', looks like a summary"),
        ("", "does not hold a table"),
        ("id,x\n", "does not hold a table"),
    ],
)
def test_the_cause_is_named(read, content, cause):
    with pytest.raises(lt.InputError, match=cause):
        read(content)


@pytest.mark.parametrize("style", ["{:,}", "{} mg", "{}%", "{},5"])
def test_numbers_with_units_or_separators_never_become_labels(style):
    table = pd.DataFrame({"mass": [style.format(1000 + i % 15) for i in range(60)], "x": range(60)})
    with pytest.raises(lt.InputError, match="'mass' holds numbers written with units"):
        lt.GLFM().fit(table)
