"""Every kind of report, opened from a file in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import latentia as lt
from latentia.api.biomarkers import Biomarkers

# Each report loads in a frame of a desktop's and a phone's width, and this page measures it.
HARNESS = """<!doctype html><meta charset="utf-8">%s<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({name, contentDocument: page, contentWindow}) => ({
    name,
    title: page.title,
    text: page.body.innerText,
    headings: [...page.querySelectorAll("h2")].map(heading => heading.textContent),
    images: [...page.images].map(image => image.naturalWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    scripts: page.scripts.length,
    requests: contentWindow.performance.getEntriesByType("resource").map(entry => entry.name),
    links: [...page.querySelectorAll("[src], [href]")].map(e => (e.src || e.href).slice(0, 5)),
  })));
</script>"""
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"


@pytest.fixture(scope="module")
def folder(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name, result in results.items():
        result.report(folder / f"{name}.html")
    return folder


@pytest.fixture(scope="module")
def pages(results, folder):
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    frames = [
        f'<iframe name="{name}" src="{name}.html" width="{width}"></iframe>'
        for name in results
        for width in (1100, 375)
    ]
    (folder / "harness.html").write_text(HARNESS % "".join(frames))
    command = ["chromium", "--headless", "--disable-gpu", "--no-first-run", *QUIET.split()]
    command += ["--no-sandbox"] * (os.geteuid() == 0)  # as root, it starts no other way
    command += ["--allow-file-access-from-files", f"--user-data-dir={folder / 'profile'}"]
    command += ["--dump-dom", (folder / "harness.html").as_uri()]
    dom = subprocess.check_output(command, encoding="utf-8", timeout=120)
    pages = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1]))
    assert len(pages) == len(frames)
    return pages


def test_each_opens_with_its_finding_and_keeps_one_order(pages, results):
    for page in pages:
        opening = page["text"].split("What was read")[0]
        assert results[page["name"]].summary() in opening
        assert page["headings"] == [
            *["The answer"] * isinstance(results[page["name"]], Biomarkers),
            "What was read",
            "Results",
            "Diagnostics",
            "To repeat this analysis",
        ]


def test_images_load_and_nothing_overflows_or_is_fetched(pages):
    for page in pages:
        assert page["images"], page["name"]
        assert min(page["images"]) > 500, page["name"]
        assert (page["overflow"], page["requests"]) == (0, []), page["name"]
        assert set(page["links"]) == {"data:"}


def test_markup_in_a_name_stays_text(pages):
    for page in pages:
        assert "<script>document.title='run'</script>" in page["text"], page["name"]
        assert (page["scripts"], page["title"] == "run") == (0, False)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("cibp", "control", "_a"),
        ("cibp", "event", "event"),
        ("cibp", "exclude", "['m20']"),
        ("comparison", "fitted_with", "control='_a'"),
        ("survival", "fitted_with", "method='gibbs'"),
        ("choice", "best", "n_factors=3"),
        ("biomarkers", "random_state", "0"),
        ("glfm", "versions", "numpy"),
    ],
)
def test_the_settings_repeat_the_analysis(name, setting, value, folder):
    page = html.unescape((folder / f"{name}.html").read_text(encoding="utf-8"))
    assert value in re.search(f"<th>{setting}</th><td[^>]*>(.*?)</td>", page)[1]


def test_an_adapted_fit_tells_its_new_batch_apart(studies, tmp_path):
    X, late = studies.X.mask(studies.X.rank() < 4), studies.batch == "study3"
    fit = lt.BFR().fit(X[~late], batch=studies.batch[~late])
    fit.adapt(X[late], batch=studies.batch[late]).report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("adapted after the fit") == 1
