"""How well factor regression, with default settings, recovers a known truth and fits real data."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import FactorAnalysis
from sklearn.model_selection import train_test_split

import latentia as lt
from latentia.contracts import Array
from validation import bfr_cases as cases
from validation.checks import Sheet, seeds


def published(sheet: Sheet) -> None:
    """The four published designs, with 10 true factors."""
    for n, p, batches in cases.PUBLISHED:
        truths = [
            lt.simulate_studies(n, p, n_batches=batches, random_state=s) for s in seeds(sheet, 10)
        ]
        yardstick = np.mean([cases.yardstick(truth) for truth in truths])
        for prior in ("mom", "spike_slab", "laplace", "laplace_mom"):
            name = f"{n} × {p} {prior}"
            fits = [(cases.fit(truth, prior=prior), truth) for truth in truths]
            error = np.mean([cases.mean_error(*pair) for pair in fits])
            most = 1.05 if prior == "mom" else 1.15
            sheet.check(
                f"{name}: error {error:.1f} over {yardstick:.1f}", error / yardstick, most=most
            )
            if prior == "mom":
                right = np.mean([model.n_factors_ == 10 for model, _ in fits])
                precision, recall, size = np.mean([cases.support_scores(*f) for f in fits], axis=0)
                sheet.check(f"{name}: runs with 10 factors", right, least=0.9)
                sheet.check(f"{name}: precision of the support", precision, least=0.95)
                sheet.check(f"{name}: recall of the support", recall, least=0.95)
                sheet.check(f"{name}: mean of the true ones", size, least=0.9, most=1.1)


def shapes(sheet: Sheet) -> None:
    """Other loadings, against PCA of the residuals at the true rank."""
    for name, shape in cases.SHAPES.items():
        rows = []
        for seed in seeds(sheet, 10):
            rng = np.random.default_rng(seed)
            truth = lt.simulate_studies(**shape(rng), random_state=rng)
            model = cases.fit(truth)
            right = model.n_factors_ == truth.loadings.shape[1]
            ratio = cases.mean_error(model, truth) / cases.pca_error(truth)
            rows.append((right, ratio, np.abs(cases.match(model, truth)[1]).min()))
        rights, ratios, correlations = np.transpose(rows)
        sheet.check(f"{name}: runs with the right rank", rights.mean(), least=1)
        sheet.check(f"{name}: error over PCA's, worst run", ratios.max(), most=1)
        if not name.startswith("dense"):
            sheet.check(f"{name}: worst factor's correlation", correlations.min(), least=0.93)


def strong_dense(sheet: Sheet) -> None:
    """PCA's best case: it assumes the equal noise that a fit free of units has to estimate."""
    ratios = []
    for seed in seeds(sheet, 10):
        rng = np.random.default_rng(seed)
        truth = lt.simulate_studies(
            loadings=rng.normal(0, 3, (300, 5)), n_batches=0, random_state=rng
        )
        ratios.append(cases.mean_error(cases.fit(truth), truth) / cases.pca_error(truth))
    sheet.check("error over PCA's, worst run", max(ratios), most=1)


def noise(sheet: Sheet) -> None:
    """Data without any factor."""
    for n, p, batches in (
        *cases.PUBLISHED,
        (500, 20, 2),
        (20, 2000, 2),
        (30, 30, 0),
        (200, 250, 10),
    ):
        found = [
            cases.fit(lt.simulate_studies(n, p, 0, n_batches=batches, random_state=s)).n_factors_
            for s in seeds(sheet, 40)
        ]
        sheet.check(f"{n} × {p}, {batches} batches: most factors in a run", max(found), most=0)


def ovarian(sheet: Sheet) -> None:
    """Held-out log density a cell, less that of FactorAnalysis at its best rank."""
    if not sheet.has("data", "ovarian"):
        return
    X, meta = cases.real_studies(sheet.options.data, "ovarian")
    batch, gains = meta["batch"], []
    whole = lt.BFR().fit(X, batch=batch)
    sheet.check(
        f"converged: {whole.n_factors_} factors, {whole.n_iter_} iterations",
        whole.converged_,
        least=1,
    )
    for seed in seeds(sheet, 10):
        train, test = train_test_split(
            np.arange(len(X)), test_size=0.2, stratify=pd.factorize(batch)[0], random_state=seed
        )
        groups = X.iloc[train].groupby(batch)
        deviation = groups.std().loc[batch].to_numpy()
        Z = (X - groups.mean().loc[batch].to_numpy()) / deviation
        peer = max(
            FactorAnalysis(k).fit(Z.iloc[train]).score(Z.iloc[test]) for k in range(20, 65, 5)
        )
        raw, standard = (
            lt.BFR().fit(data.iloc[train], batch=batch).score(data.iloc[test], batch=batch)
            for data in (X, Z)
        )
        raw += np.log(deviation[test]).sum(axis=1).mean()  # into the standardised units
        gains.append(np.array([raw - peer, standard - peer]) / X.shape[1])
    for name, gain in zip(("raw", "batch-standardised"), np.transpose(gains), strict=True):
        spread = f"{gain.min():.3f} to {gain.max():.3f}"
        sheet.check(f"gain on {name} data, mean of splits ({spread})", gain.mean(), least=0.03)


def _added_share(x: Array, kept: Array, added: Array) -> tuple[float, float]:
    """The mean partial R² of `added` given `kept`, and the share of genes significant at 5% FDR."""
    designs = kept, np.column_stack([kept, added])
    small, full = (((x - d @ np.linalg.lstsq(d, x)[0]) ** 2).sum(axis=0) for d in designs)
    low, high = map(np.linalg.matrix_rank, designs)
    p = stats.f.sf((small / full - 1) * (len(x) - high) / (high - low), high - low, len(x) - high)
    return float((1 - full / small).mean()), float((stats.false_discovery_control(p) < 0.05).mean())


def bladder(sheet: Sheet) -> None:
    """Batch and cancer signal after correction, against ComBat."""
    if not sheet.has("data", "bladder"):
        return
    from combatlearn import ComBat

    X, meta = cases.real_studies(sheet.options.data, "bladder")
    design = {"batch": meta["batch"], "covariates": meta[["cancer"]]}
    ours = lt.BFR().fit(X, **design).correct(X, **design).to_numpy()
    combat = ComBat(meta["batch"], discrete_covariates=meta[["cancer"]], method="fortin")
    theirs = np.asarray(combat.fit_transform(X))
    batch, cancer = (pd.get_dummies(meta[name]).to_numpy(float) for name in ("batch", "cancer"))
    for what, kept, added, side in (
        ("batch given cancer", cancer, batch, "most"),
        ("cancer", np.ones((len(X), 1)), cancer, "least"),
    ):
        pairs = zip(_added_share(ours, kept, added), _added_share(theirs, kept, added), strict=True)
        for measure, (found, peer) in zip(("mean R²", "genes at 5% FDR"), pairs, strict=True):
            sheet.check(f"{what}: {measure}", found, **{side: peer})
    # A correction cannot add evidence within batches, so the raw data are the standard here.
    for name, x in (("raw data", X.to_numpy()), ("latentia", ours), ("ComBat", theirs)):
        sheet.show(f"cancer given batch: mean R², {name}", _added_share(x, batch, cancer)[0])
