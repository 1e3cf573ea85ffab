from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import latentia as lt
from latentia.report.charts import heat_map
from latentia.report.drawing import label

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
ROOT = Path(__file__).parents[2]
ARMS = {"arm": "arm", "control": "placebo", "outcome": "outcome"}


def names(axis):
    return [tick.get_text() for tick in axis.get_yticklabels()]


def test_every_kind_is_documented_and_fits_inside_its_figure(results):
    manual = (ROOT / "docs/plots.md").read_text()
    for result in results.values():
        for kind in result._plots()[1]:
            assert f'`"{kind}"`' in manual
            figure = result.plot(kind)
            assert figure._repr_png_().startswith(b"\x89PNG")  # what a notebook asks for
            figure.draw_without_rendering()
            drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
            assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.05, kind
            assert figure.axes[0].get_position().width > 0.15, kind


def test_a_wrong_request_names_the_choices(bfr):
    with pytest.raises(lt.InputError, match="'loadings', 'inclusion', 'batches'"):
        bfr.plot("loading")
    with pytest.raises(lt.InputError, match="gibbs"):
        bfr.plot("traces")
    with pytest.raises(lt.InputError, match="no columns to choose"):
        bfr.plot("variance", columns=["x1"])
    with pytest.raises(lt.InputError, match="nowhere"):
        bfr.plot(columns=["nowhere"])
    with pytest.raises(lt.InputError, match="at least one"):
        bfr.plot(columns=[])


def test_a_heat_map_shows_the_chosen_columns(bfr, results, tmp_path):
    wanted = list(bfr.inclusion_.index[[40, 3]])
    figure = bfr.plot("inclusion", columns=wanted)
    assert names(figure.axes[0]) == wanted
    np.testing.assert_allclose(figure.axes[0].images[0].get_array(), bfr.inclusion_.loc[wanted])
    figure.savefig(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert len(names(results["glfm"].plot(columns="site").axes[0])) == 4  # of five labels


def test_one_loading_among_20000_stays_visible():
    values = np.zeros((20_000, 60))
    values[12_345, 30] = -1
    figure = heat_map(pd.DataFrame(values), "Factor", "Loading")
    image = figure.axes[0].images[0].get_array()
    assert image.min() == -1
    assert len(image) < figure.axes[0].bbox.height


def test_of_100_batches_the_furthest_is_named():
    studies = lt.simulate_studies(600, 20, 2, n_batches=100, random_state=0)
    X = studies.X.add(30.0 * (studies.batch == "study77"), axis=0)
    legend = lt.BFR().fit(X, batch=studies.batch).plot("batches").legends[0]
    entries = [text.get_text() for text in legend.get_texts()]
    assert "study77" in entries
    assert len(entries) == 8


def test_long_names_keep_their_ends():
    assert label("a" * 100 + " at week 1") != label("a" * 100 + " at week 2")


def test_curves_are_kaplan_meier_within_each_subgroup_and_arm():
    trial = lt.simulate_trial(400, 20, outcome="survival", random_state=0).table
    trial["event"] = trial["event"].map({1: "A", 0: "B"})
    found = lt.find_biomarkers(trial, **ARMS, event="event", event_value="A", random_state=0)
    first = found.subgroups.iloc[0]
    rows = trial[(found.membership[first["source"]] > 0.5) & (trial["arm"] == "drug")]
    expected = SurvfuncRight(rows["outcome"], rows["event"] == "A")
    axis = found.plot("outcome").axes[2]
    assert axis.get_title().startswith(f"with {first['source']}")
    (curve,) = [line for line in axis.lines if line.get_label().startswith("drug")]
    times, free = curve.get_data()
    at_events = free[times.searchsorted(expected.surv_times, "right") - 1]
    np.testing.assert_allclose(at_events, expected.surv_prob, atol=1e-12)
    assert str(len(rows)) in [text.get_text() for text in axis.texts]


@pytest.mark.parametrize("kind", ["continuous", "binary", "count"])
def test_other_outcomes_show_each_arms_mean_and_the_forest_its_scale(kind):
    trial = lt.simulate_trial(200, 20, outcome=kind, random_state=0).table
    found = lt.find_biomarkers(trial, **ARMS, random_state=0)
    points = {line.get_label(): line.get_xdata()[0] for line in found.plot("outcome").axes[0].lines}
    for arm, mean in trial.groupby("arm")["outcome"].mean().items():
        assert points[arm] == pytest.approx(mean)
    axis = found.plot("prognostic", columns=["m2"]).axes[0]
    assert axis.get_xscale() == ("linear" if kind == "continuous" else "log")
    assert axis.lines[-1].get_xdata()[0] == found.prognostic.loc["m2", "estimate"]


def test_high_risk_dies_first(results):
    curves = {line.get_label()[:3]: line for line in results["survival"].plot().axes[0].lines}
    assert curves["Hig"].get_xdata().mean() < curves["Mid"].get_xdata().mean()
    assert curves["Mid"].get_xdata().mean() < curves["Low"].get_xdata().mean()


def test_stars_mark_the_significant_effects(results):
    comparison = results["comparison"]
    for name in ("m1", "site", "outcome"):
        texts = [text.get_text() for text in comparison.plot(columns=name).axes[0].texts]
        assert sum(text.endswith("*") for text in texts) == min(
            comparison.significant[name].sum(), 10
        )
    assert comparison.significant["m1"].any()


def test_with_nothing_found_every_plot_and_report_still_works(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).standard_normal((80, 6)))
    cibp = lt.CIBP(n_sweeps=100, random_state=0).fit(
        noise.assign(arm=[0, 1] * 40), arm="arm", control=0
    )
    for result in (lt.BFR().fit(noise.to_numpy()), cibp, cibp.compare()):
        assert not result.plot().axes
        assert result.plot().texts[0].get_text().startswith(("No f", "There are not two"))
        for kind in result._plots()[1].keys() - {"traces"}:
            result.plot(kind).draw_without_rendering()
        result.report(tmp_path / "report.html")


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/fixtures/*/*.latentia")), ids=lambda p: p.stem
)
def test_a_fit_saved_in_format_1_plots(path):
    assert lt.load(path).plot().axes
