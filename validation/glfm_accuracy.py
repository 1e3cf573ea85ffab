"""How well the feature model, with default settings, finds planted features and fills gaps."""

import numpy as np

import latentia as lt
from latentia.glfm.align import align
from latentia.glfm.chains import sample
from validation import glfm_cases as cases
from validation.checks import Sheet, seeds, timed

_PUBLISHED = {"german": (0.300, 0.278), "wine": (0.090, 0.055), "biodeg": (0.077, 0.036)}
"""The errors of the GLFM's authors, and of an iterated random forest."""


def planted(sheet: Sheet) -> None:
    """Runs that find every feature which a chain from the truth keeps, and no spurious one."""
    for n, d, k in cases.SIZES:
        weaker = [(", weaker", {"strength": 1.0, "density": 0.4})] * (n <= 1000)
        for name, settings in [("", {}), *weaker]:
            good, kept = [], []
            for seed in seeds(sheet, 10):
                truth = lt.simulate_table(n, d, k, random_state=seed, **settings)
                model, state, rng = cases.at_truth(truth)
                oracle = align([sample(model, state, 400, rng, lambda: None)], model.eligible, 1)
                kept.append(np.abs(cases.recovery(oracle.membership, truth.membership)[0]) >= 0.9)
                fit = lt.GLFM(random_state=seed).fit(truth.table)
                found, spurious = cases.recovery(fit.membership_, truth.membership)
                good.append((np.abs(found[kept[-1]]) >= 0.9).all() and not spurious)
            sheet.check(f"{n} × {d}{name} ({np.mean(kept):.0%} kept)", np.mean(good), least=0.9)


def wide(sheet: Sheet) -> None:
    """Runs that find all four modules of five markers among 600. A module is found if a feature (a
    global one, in the C-IBP) correlates with it by 0.7, which explains half of its variance."""
    for n in (180, 300, 400):
        glfm, cibp = [], []
        for seed in seeds(sheet, 10):
            trial = lt.simulate_trial(n, 600, random_state=seed)
            model = lt.GLFM(random_state=seed).fit(trial.table.drop(columns=["arm", "outcome"]))
            glfm.append(cases.recovery(model.membership_, trial.modules))
            model = lt.CIBP(random_state=seed).fit(
                trial.table, arm="arm", control="placebo", outcome="outcome"
            )
            shared = model.membership_.loc[:, model.feature_kind_ == "global"]
            cibp.append(cases.recovery(shared, trial.modules))
        for name, runs in (("GLFM", glfm), ("C-IBP", cibp)):
            worst = np.array([np.abs(found).min() for found, _ in runs])
            extra = np.mean([spurious > 0 for _, spurious in runs])
            details = f"median worst correlation {np.median(worst):.2f}, {extra:.0%} with a fifth"
            sheet.check(f"{name}, {n} patients ({details})", np.mean(worst >= 0.7), least=0.9)


def images(sheet: Sheet) -> None:
    """Runs that find exactly the four shapes, the right way round."""
    good = []
    for seed in seeds(sheet, 20):
        x, z = cases.toy_images(seed)
        found, spurious = cases.recovery(lt.GLFM(random_state=seed).fit(x).membership_, z)
        good.append(found.min() >= 0.9 and not spurious)
    sheet.check("100 images with noise 0.5", np.mean(good), least=0.9)


def imputation(sheet: Sheet) -> None:
    """The feature model's own fills, with a tenth of the cells hidden at random."""
    if not sheet.has("data", "GLFM tables"):
        return
    for name, (authors, forest) in _PUBLISHED.items():
        table, hidden, letters = cases.hidden_table(sheet.options.data, name, sheet.options.seed)
        seconds, model = timed(
            lambda x=hidden, types=letters: lt.GLFM(types, random_state=0).fit(x)
        )
        error = cases.imputation_error(model._filled_from_features(), table, hidden)
        sheet.check(f"{name}: error (forest {forest}; fit {seconds:.0f} s)", error, most=authors)
