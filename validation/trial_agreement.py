"""`find_biomarkers` against R's survival, MASS and a standardisation written in R."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

import latentia as lt
import latentia_r
from latentia.api.biomarkers import MODELS
from validation.checks import Sheet

_Z = ndtri(0.975)
_CONVERGED = 1e-3  # in standard errors: both sides iterate towards the same number
_HIGH_LEVERAGE = 3  # times the mean leverage, which is the usual mark of an unusual row


@dataclass(frozen=True)
class Trial:
    name: str
    kind: str
    table: pd.DataFrame
    """With the columns y and arm (0 or 1), and any event and exposure."""
    markers: list[str]
    """Numbers without gaps."""
    designs: list[dict[str, Any]] = field(default_factory=lambda: [{}])
    """The ways to analyse it, each with any `adjust`, `strata` and `cluster`."""
    horizon: float | None = None

    def analyse(self, **design: Any) -> Any:
        roles = {name: name for name in ("event", "exposure") if name in self.table}
        markers = [name for name in self.markers if name not in design.get("adjust", [])]
        options = {"model": MODELS[self.kind], "horizon": self.horizon, "markers": markers}
        return lt.find_biomarkers(
            self.table, arm="arm", control=0, outcome="y", **roles, **design, **options, missing=[]
        )

    def for_r(self, design: dict[str, Any]) -> pd.DataFrame:
        table = self.table
        return table.assign(
            stratum=table[design["strata"]] if "strata" in design else 1,
            cluster=table[design["cluster"]] if "cluster" in design else range(len(table)),
            exposure=table.get("exposure", 1),
        )


@cache
def _r() -> dict[str, Any]:
    return latentia_r.evaluate(Path(__file__).with_suffix(".R").read_text("utf-8"))


def _two_arms(table: pd.DataFrame, arm: str, labels: list[Any], **roles: Any) -> pd.DataFrame:
    """`labels` has the control first. Any others are pooled."""
    table = table.assign(**roles)[table[arm].isin(labels)].reset_index(drop=True)
    return table.assign(arm=(table[arm] != labels[0]).astype(int))


def _designs(adjust: list[str], strata: str, cluster: str | None = None) -> list[dict[str, Any]]:
    designs = [{}, {"adjust": adjust}, {"strata": strata}, {"adjust": adjust, "strata": strata}]
    return designs + ([{"cluster": cluster}, designs[1] | {"cluster": cluster}] if cluster else [])


def _from_r() -> Iterator[Trial]:
    pbc = latentia_r.dataset("pbc", "survival")
    pbc = _two_arms(pbc, "trt", [2, 1], y=pbc["time"], event=pbc["status"] == 2)
    yield Trial("pbc", "survival", pbc, ["ascites", "bili"], _designs(["age"], "hepato"), 1826)
    epil = latentia_r.dataset("epil", "MASS")
    epil = _two_arms(epil, "trt", ["placebo", "progabide"], exposure=2.0)
    designs = [{"cluster": "subject"}, {"cluster": "subject", "adjust": ["lbase"]}]
    yield Trial("epil, by visit", "count", epil, ["age"], designs)
    # All patients have four visits. Keeping the first one to four makes the exposure vary.
    followed = epil[epil["period"] <= epil["subject"] % 4 + 1]
    totals = followed.groupby(["subject", "arm", "age", "lbase"])[["y", "exposure"]].sum()
    yield Trial("epil, totals", "count", totals.reset_index(), ["age"], [{}, {"adjust": ["lbase"]}])


def _from_folder(data: Path) -> Iterator[Trial]:
    col, trials = pd.col, data / "trials"
    table = pd.read_csv(trials / "veteran.csv")
    table = _two_arms(table, "trt", [1, 2], y=col("time"), event=col("status"))
    yield Trial("veteran", "survival", table, ["karno", "age"], _designs(["karno"], "celltype"), 90)

    table = pd.read_csv(data / "colon.csv")
    arms = ["observation", "levamisole+5FU"]
    table = _two_arms(table, "arm", arms, y=col("days"), event=col("died"))
    designs = _designs(["age", "obstruction"], "more_than_4_nodes")
    yield Trial("colon", "survival", table, ["age"], designs, 1826)
    both = pd.concat([table, table.assign(y=col("recurrence_days"), event=col("recurred"))])
    designs = [design | {"cluster": "id"} for design in designs]
    both = both.reset_index(drop=True)
    yield Trial("colon, both events", "survival", both, ["age"], designs, 1826)

    table = pd.read_csv(data / "prostate.csv")
    table = _two_arms(table, "arm", ["control", "DES"], y=col("months"), event=col("died"))
    designs = _designs(["haemoglobin", "cardiovascular_history"], "stage")
    yield Trial("prostate", "survival", table, ["haemoglobin"], designs, 36)

    table = _two_arms(pd.read_csv(trials / "actg175.csv"), "arms", [0, 1, 2, 3])
    markers, designs = ["cd40", "age", "karnof"], _designs(["cd40", "age"], "strat")
    timed = table.assign(y=col("days"), event=col("cens"))
    yield Trial("ACTG175", "survival", timed, markers, designs, 730)
    yield Trial("ACTG175, CD4", "continuous", table.assign(y=col("cd420")), markers, designs)

    table = lt.read_table(trials / "adtte.xpt")[["USUBJID", "AVAL", "CNSR"]]
    table = table.merge(lt.read_table(trials / "adsl.xpt"))
    table = _two_arms(table, "TRT01PN", [0, 54, 81])
    markers, designs = ["AGE", "MMSETOT"], _designs(["AGE"], "SEX", "SITEID")
    timed = table.assign(y=col("AVAL"), event=col("CNSR") == 0)
    yield Trial("ADaM pilot", "survival", timed, markers, designs, 60)
    completed = table.assign(y=(table["COMP24FL"] == "Y") * 1)
    yield Trial("ADaM pilot, completed", "binary", completed, markers, designs)

    table = _two_arms(pd.read_csv(trials / "strep_tb.csv"), "arm", ["Control", "Streptomycin"])
    table = table.assign(
        condition=table["baseline_condition"].str[0].astype(int),
        fever=table["baseline_temp"].str[0].astype(int),
        y=table["improved"] * 1,
    )
    designs = _designs(["condition"], "gender")
    yield (improved := Trial("strep_tb", "binary", table, ["condition", "fever"], designs))
    yield replace(
        improved, name="strep_tb, X-ray", kind="ordinal", table=table.assign(y=col("rad_num"))
    )

    table = _two_arms(pd.read_csv(trials / "sepsis.csv"), "THERAPY", [0, 1], y=col("survival"))
    table = table.assign(organs=table["ORGANNUM"] > 2)
    markers = ["PRAPACHE", "AGE", "BLGCS"]
    yield Trial("sepsis", "binary", table, markers, _designs(markers[:2], "organs"))


def _trials(sheet: Sheet) -> Iterator[Trial]:
    if sheet.has_r("R's estimates"):
        yield from _from_r()
        if sheet.has("data", "The published trials"):
            yield from _from_folder(sheet.options.data)


def _allowed_excess(trial: Trial, design: dict[str, Any]) -> float:
    """Of our error over R's, if every independent unit had a high leverage."""
    table = trial.for_r(design)
    units = min(table["cluster"].nunique(), table["event"].sum() if "event" in table else np.inf)
    coefficients = 1 + table["stratum"].nunique() + len(design.get("adjust", []))
    return (1 - _HIGH_LEVERAGE * coefficients / units) ** -0.5 - 1


def compared_effects(trial: Trial) -> Iterator[dict[str, Any]]:
    """A record for each design and scale."""
    for design in trial.designs:
        effects = trial.analyse(**design).effects
        theirs = _r()["effects"](
            trial.kind, trial.for_r(design), design.get("adjust"), trial.horizon
        )
        if not design.keys() - {"cluster"}:
            theirs.pop("marginal odds ratio", None)  # it is then the odds ratio
        for scale, (estimate, error) in theirs.items():
            ours = effects.loc[scale]
            ends = ours[["estimate", "ci_low", "ci_high"]].to_numpy(float)
            centre, low, high = np.log(ends) if scale.endswith("ratio") else ends
            yield {
                "scale": f"{'ordinal ' * (trial.kind == 'ordinal')}{scale}",
                "case": f"{trial.name} ({', '.join(design) or 'plain'})",
                "gap": abs(centre - estimate) / ours["standard_error"],
                "error": ours["standard_error"] / error,
                "width": (high - low) / (2 * _Z * error),
                "allowed": _allowed_excess(trial, design),
            }


def _span(values: pd.Series) -> str:
    return "–" if values.isna().all() else f"{values.min():.3f} to {values.max():.3f}"


def treatment_effects(sheet: Sheet) -> None:
    """`effects` against `coxph`, `survfit`, `glm`, `glm.nb`, `polr` and a standardisation in R,
    with and without covariates, strata and clusters. Estimates should be equal. R's errors are
    plain sandwiches, and ours are scaled up for leverage, so they may differ by as much as three
    times the mean leverage would make. Our intervals also take t quantiles. `polr` has no robust
    error."""
    records = pd.DataFrame([row for trial in _trials(sheet) for row in compared_effects(trial)])
    if records.empty:
        return
    rows = []
    for scale, own in records.groupby("scale", sort=False):
        worst = own.loc[own["gap"].fillna(np.inf).idxmax()]
        what = f"The {scale}, gap in standard errors, at its largest on {worst['case']}"
        sheet.check(what, worst["gap"], most=_CONVERGED)
        if own["error"].notna().any():
            used = (own["error"] - 1).abs() / own["allowed"]
            worst = own.loc[used.fillna(np.inf).idxmax()]
            what = f"Its error over R's, nearest to its limit on {worst['case']}"
            sheet.check(what, worst["error"], least=1 - worst["allowed"], most=1 + worst["allowed"])
        rows.append([str(scale), str(len(own)), _span(own["error"]), _span(own["width"])])
    sheet.table(["Scale", "Analyses", "Error over R's", "Interval's width over R's"], rows)


def compared_markers(trial: Trial) -> Iterator[tuple[float, float]]:
    """For each marker, the gap in its coefficient in errors, and the relative gap in that error."""
    table = trial.for_r({})
    for name, ours in trial.analyse().prognostic.iterrows():
        rows = table[table["arm"] == 0] if "controls alone" in ours["note"] else table
        estimate, error = _r()["per_unit"](trial.kind, rows, name)
        if trial.kind == "continuous":  # our error is a sandwich, which r_statistics checks
            yield abs(ours["per_unit"] - estimate) / error, 0.0
            continue
        centre, high = np.log([ours["per_unit"], ours["per_unit_high"]])
        yield abs(centre - estimate) / error, abs((high - centre) / _Z / error - 1)


def marker_effects(sheet: Sheet) -> None:
    """Prognostic effects for one of a marker's own units, against R's regression on the marker and
    the arm. Counts are left out, since `glm.nb` estimates the dispersion anew for each marker."""
    gaps = defaultdict(list)
    for trial in _trials(sheet):
        if trial.kind != "count" and {} in trial.designs:
            gaps[trial.kind] += compared_markers(trial)
    for kind, found in gaps.items():
        estimate, error = np.max(found, axis=0)
        what = f"`{MODELS[kind]}`, {len(found)} markers"
        sheet.check(f"{what}: largest gap in standard errors", estimate, most=_CONVERGED)
        if kind != "continuous":
            sheet.check(f"{what}: largest relative gap in an error", error, most=_CONVERGED)


def strong_markers(sheet: Sheet) -> None:
    """The logarithm of a strong prognostic p-value, over that of `coxph`'s likelihood-ratio test.
    We test a marker's normal scores, so that test is the target, to within a tenth. The test of
    its raw values is shown too."""
    strong = {"veteran": ["karno"], "pbc": ["ascites", "bili"]}
    for trial in _trials(sheet):
        for name in strong.get(trial.name, []):
            p_value = trial.analyse().prognostic.loc[name, "p_value"]
            scores, raw = np.log(p_value) / _r()["likelihood_ratio"](trial.for_r({}), name)
            sheet.check(f"`{name}` on {trial.name}, p = {p_value:.2g}", scores, least=0.9, most=1.1)
            sheet.show(f"`{name}`, against its raw values", raw)
