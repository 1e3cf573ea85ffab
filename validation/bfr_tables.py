"""BFR on tables with gaps and with columns that are not normal."""

from dataclasses import replace
from functools import partial

import numpy as np

import latentia as lt
from validation import bfr_cases as cases
from validation.checks import Sheet, seeds, timed


def gaps(sheet: Sheet) -> None:
    """The published batch designs with 20% of the cells hidden."""
    for n, p, batches in cases.PUBLISHED[:2]:
        for pattern, hide in (("at random", cases.with_gaps), ("by study", cases.with_lacking)):
            errors, ranks, slowdown = [], [], []
            for seed in seeds(sheet, 10):
                truth = lt.simulate_studies(n, p, n_batches=batches, random_state=seed)
                gappy = hide(truth, 0.2, seed)
                seconds, model = timed(partial(cases.fit, gappy), 3)
                slowdown.append(seconds / timed(partial(cases.fit, truth), 3)[0])
                errors.append(cases.gap_error(model, gappy, truth))
                ranks.append(model.n_factors_ == 10)
            name = f"{n} × {p}, {pattern}"
            sheet.check(f"{name}: error over the noise, worst", max(errors), most=1.1)
            sheet.check(f"{name}: time over the complete fit's", float(np.median(slowdown)), most=5)
            sheet.show(f"{name}: runs with 10 factors", f"{sum(ranks)} of {len(ranks)}")


def likelihoods(sheet: Sheet) -> None:
    """The share of the true scores' variance recovered, against fitting the codes as real."""
    for kinds in [cases.KINDS, *((kind,) for kind in cases.KINDS[1:])]:
        found = []
        for seed in seeds(sheet, 5):
            truth = lt.simulate_studies(300, 90, 4, random_state=seed)
            mixed, options = cases.with_types(truth, kinds)
            model = cases.fit(mixed, **options)
            normal = cases.fit(cases.as_codes(mixed), types="real")
            found.append(
                [f(m) for f in (partial(cases.recovered, truth), _rank) for m in (model, normal)]
            )
        ours, theirs, rank, other_rank = np.mean(found, axis=0)
        name = "all types" if len(kinds) > 1 else kinds[0]
        sheet.check(
            f"{name}: {rank:.1f} factors against {other_rank:.1f}, of 4", ours, least=theirs
        )


def _rank(model: lt.BFR) -> int:
    return model.n_factors_


def sequencing(sheet: Sheet) -> None:
    """Negative binomial counts at depths that differ tenfold, against log counts per million."""
    for level in (0.3, 3, 30, 300):
        found = []
        for seed in seeds(sheet, 3):
            truth = lt.simulate_studies(150, 2000, 4, random_state=seed)
            counts, depth = cases.with_counts(truth, level, seed)
            model = lt.BFR().fit(counts.X, size_factor=depth, **cases.design_of(truth))
            logged = cases.fit(replace(counts, X=np.log1p(counts.X.div(depth, axis=0))))
            leak = np.abs(model.scores_.corrwith(np.log(depth))).max()
            found.append(
                [cases.recovered(truth, m) for m in (model, logged)]
                + [model.n_factors_, logged.n_factors_, leak]
            )
        ours, theirs, rank, other_rank, leak = np.mean(found, axis=0)
        name = f"typical count {level}"
        sheet.show(f"{name}: recovered, as counts and as logs", f"{ours:.3f}, {theirs:.3f}")
        sheet.check(f"{name}: factors (as logs, {other_rank:.1f})", rank, least=4, most=4.5)
        sheet.check(f"{name}: largest correlation of a factor with depth", leak, most=0.3)
