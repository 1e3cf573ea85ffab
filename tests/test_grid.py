"""Every model × method × likelihood × prior finds a planted structure, or is refused by name."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import latentia as lt
from latentia.contracts.pairings import METHODS
from latentia.contracts.registry import discover
from validation import bfr_cases as cases

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


def built_in(kind):
    return [o.plugin.name for o in discover().offers if (o.kind, o.source) == (kind, "latentia")]


@cache
def planted(kind):
    """One two-valued factor, which both kinds of model can find, behind 24 columns with gaps."""
    rng = np.random.default_rng(0)
    held = rng.random(300) < 0.4
    truth = lt.simulate_studies(300, n_batches=0, loadings=np.zeros((24, 1)), random_state=1)
    truth.X.iloc[:] += 2.0 * np.outer(held, rng.choice([-1, 1], 24))
    mixed, options = cases.with_types(truth, [kind])
    gaps = (rng.random(mixed.X.shape) < 0.05) & ~mixed.X.columns.str.endswith("_event")
    return mixed.X.convert_dtypes().mask(gaps), options, held


@pytest.mark.parametrize("prior", built_in("prior"))
@pytest.mark.parametrize("kind", built_in("likelihood"))
@pytest.mark.parametrize(("model", "method"), [(m, way) for m in METHODS for way in METHODS[m]])
def test_a_cell_of_the_grid(model, method, kind, prior):
    table, options, held = planted(kind)
    options = options | {"prior": prior, "n_sweeps": 30, "n_chains": 1, "random_state": 0}
    roles = {}
    if model == "BFR":
        options |= {"method": method, "n_factors": 1 if method == "em" else 5}
    elif model == "CIBP":
        table, roles = table.assign(arm=np.arange(300) % 3 == 0), {"arm": "arm", "control": False}
    estimator = getattr(lt, model)(**options)
    if (method, prior) == ("gibbs", "flat"):
        with pytest.raises(lt.InputError, match=f"'flat' is improper, so {model}"):
            estimator.fit(None, **roles)  # before the data are so much as looked at
        return
    estimator.fit(table, **roles)
    found = estimator.scores_ if model == "BFR" else estimator.membership_
    assert set(estimator.types_.values()) == {kind}
    assert max(abs(np.corrcoef(column, held)[0, 1]) for _, column in found.items()) > 0.9


def test_the_manual_shows_the_grid(cli):
    status, grid, _ = cli("plugins", "--grid")
    assert status == 0
    assert grid.count("\n") == 7
    assert grid in (Path(__file__).parents[1] / "docs/plugins.md").read_text()
