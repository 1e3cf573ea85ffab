"""`latentia demo`."""

from pathlib import Path

from latentia.cli import integrate
from latentia.cli.options import Force, OutFolder, Seed, check_outputs


def demo(out: OutFolder = Path("latentia-demo"), seed: Seed = 0, force: Force = False) -> None:
    """Run an analysis on simulated data whose truth is known."""
    from latentia import simulate_studies
    from latentia.api.base import whole_number
    from latentia.output.tables import write_csv

    folder = out / "integrate"
    expression, meta = folder / "expression.csv", folder / "metadata.csv"
    check_outputs([expression, meta, *(folder / name for name in integrate.OUTPUTS)], force)
    truth = simulate_studies(
        200, 500, 10, n_batches=3, random_state=whole_number("--seed", seed, 0)
    )
    assert truth.covariates is not None
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(truth.X, expression)
    write_csv(truth.covariates.assign(batch=truth.batch), meta)
    print("Merging three simulated studies that share 10 sparse factors.")
    integrate.integrate(expression, meta, "batch", folder, "dose", seed=seed, force=force)
