"""BFR on new batches, and on survival."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

import latentia as lt
from latentia.bfr.analysis import risk
from latentia.contracts import Array, Outcome
from latentia.contracts.registry import resolve
from validation import bfr_cases as cases
from validation import peers
from validation.checks import Sheet, seeds


def against_refit(
    seed: int, n_variables: int = 250, n_factors: int = 10, kinds: Sequence[str] | None = None
) -> float:
    """The least correlation, over factors, of 30 new samples' scores with a joint refit's."""
    truth = lt.simulate_studies(400, n_variables, n_factors, n_batches=3, random_state=seed)
    options = {}
    if kinds:
        truth, options = cases.with_types(truth, kinds)
    design, old = cases.design_of(truth), truth.X[truth.batch != "study3"]
    new = truth.X[truth.batch == "study3"].iloc[:30]
    adapted = lt.BFR(**options).fit(old, **design).adapt(new, **design)
    joint = lt.BFR(**options).fit(pd.concat([old, new]), **design).scores_.loc[new.index]
    count = adapted.n_factors_
    correlation = np.corrcoef(adapted.transform(new, **design), joint, rowvar=False)
    return float(np.abs(correlation[:count, count:]).max(axis=1).min())


def new_batch(sheet: Sheet) -> None:
    """The least correlation of a new batch's scores, from 30 samples, with a joint refit's."""
    for name, kinds in (("real columns", None), ("all types", cases.KINDS)):
        found = [against_refit(seed, kinds=kinds) for seed in seeds(sheet, 10)]
        sheet.check(f"{name}, worst factor of any run", min(found), least=0.95)


def _plain_cox(outcome: Outcome, scores: Array, folds: Array) -> Array:
    """Held-out risks from one unpenalised model of all the factors."""
    result, model = np.empty(len(scores)), resolve("test", "cox")
    for out in folds == np.unique(folds)[:, None]:
        term = scores[None, ~out]
        fit = model.fit(outcome.subset(~out), np.ones((term.shape[1], 1)), term[:, :, :0], term)
        result[out] = scores[out] @ fit.estimate[0]
    return result


def survival(sheet: Sheet) -> None:
    """Concordance on ovarian, within studies, over ten sets of three 5-fold cross-validations."""
    if not sheet.has("data", "ovarian"):
        return
    X, meta = cases.real_studies(sheet.options.data, "ovarian")
    model, time, event = lt.BFR().fit(X, batch=meta["batch"]), meta["time_days"], meta["event"]
    found = [model.survival(time, event, random_state=seed) for seed in seeds(sheet, 10)]
    ours = float(np.mean([each.concordance for each in found]))
    sheet.show(
        f"latentia, {model.n_factors_} factors",
        f"{ours:.3f} (standard error {found[0].standard_error:.3f})",
    )
    strata = pd.factorize(meta["batch"], sort=True)[0]
    known = (time.notna() & event.notna()).to_numpy()
    outcome = Outcome(time.to_numpy(float), event.to_numpy() == 0, 0 * strata, strata).subset(known)
    folds = [each for seed in seeds(sheet, 10) for each in risk.draw_folds(outcome, 5, 3, seed)]
    for name, (scores, loadings) in (
        ("ComBat with factor analysis", peers.combat_then_factors(X, meta["batch"])),
        ("mofapy2", peers.mofa(X, meta["batch"], "medium")),
    ):
        scores = ((scores - scores.mean(axis=0)) / scores.std(axis=0))[known]
        overlap = loadings @ loadings.T
        for way, predict in (
            ("plain Cox", partial(_plain_cox, outcome, scores)),
            (
                "our ridge",
                partial(risk.held_out_risk, resolve("test", "cox"), outcome, scores, overlap),
            ),
        ):
            theirs = float(np.mean([risk.concordance_of(outcome, predict(f))[0] for f in folds]))
            sheet.check(f"lead over {name}, {way} ({theirs:.3f})", ours - theirs, least=-0.01)
