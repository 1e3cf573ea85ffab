"""`latentia demo`."""

from pathlib import Path

from latentia.cli import biomarkers, integrate
from latentia.cli.options import Force, OutFolder, Seed


def demo(out: OutFolder = Path("latentia-demo"), seed: Seed = 0, force: Force = False) -> None:
    """Run both analyses on simulated data whose truth is known."""
    from latentia import simulate_studies, simulate_trial
    from latentia.api.arguments import whole_number
    from latentia.contracts.errors import listing
    from latentia.io.csv_writer import write_csv
    from latentia.io.outputs import check_outputs

    merged, tested = out / "integrate", out / "biomarkers"
    expression = merged / "expression.csv"
    meta = merged / "metadata.csv"
    patients = tested / "trial.csv"
    results = [merged / name for name in (*integrate.OUTPUTS, "corrected.csv")] + [
        tested / name for name in biomarkers.OUTPUTS
    ]
    check_outputs([expression, meta, patients, *results], force)
    whole_number("--seed", seed, 0)
    for folder in (merged, tested):
        folder.mkdir(parents=True, exist_ok=True)

    studies = simulate_studies(200, 500, 10, n_batches=3, random_state=seed)
    assert studies.covariates is not None
    write_csv(studies.X, expression)
    write_csv(studies.covariates.assign(batch=studies.batch), meta)
    print("Merging three simulated studies that share 10 sparse factors.")
    integrate.integrate(expression, "batch", merged, meta, "dose", seed=seed, force=force)

    trial = simulate_trial(600, outcome="survival", missing=0.05, random_state=seed)
    write_csv(trial.table, patients, index=False)
    print(
        f"\nA simulated trial, in which {listing(trial.predictive)} are predictive and "
        f"{listing(trial.prognostic)} prognostic."
    )
    biomarkers.biomarkers(
        patients, "arm", "placebo", "outcome", tested, event="event", seed=seed, force=force
    )
