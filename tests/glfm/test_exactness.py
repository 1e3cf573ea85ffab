"""Quick forms of validation/glfm_exactness.py, each with a deliberate fault that it must catch."""

import numpy as np
import pytest

from latentia.contracts import IntervalLikelihood
from latentia.glfm.sampler import moves, sweep
from latentia.glfm.sampler.collapsed import WeightPosterior
from latentia_plugins.likelihoods import ordinal_kernels
from latentia_plugins.likelihoods.categorical import Categorical
from latentia_plugins.priors.mom import Mom
from validation.glfm_exactness import LIKELIHOODS, against_enumeration, every_path, geweke

REPLICATES = 800


@pytest.fixture(autouse=True)
def on_every_path():
    with every_path():
        yield


def spoil(monkeypatch, owner, name, change):
    """Pass a function's positional arguments through `change`."""
    honest = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: honest(*change(*arguments)))


def test_the_chain_matches_the_enumerated_posterior():
    assert against_enumeration(20_000, 1)[0] < 4


def test_a_wrong_birth_rate_does_not(monkeypatch):
    def fewer_births(data, state, buffet, rng):
        return data, state, buffet._replace(proposed=buffet.proposed * (rng.random() < 0.4)), rng

    spoil(monkeypatch, sweep, "sweep_rows", fewer_births)
    assert against_enumeration(20_000, 1)[0] > 4


def test_it_is_the_barrier_that_keeps_fixed_weights_exact(monkeypatch):
    monkeypatch.setattr(sweep, "MOVE_CHANCE", 0.0)
    monkeypatch.setattr(sweep, "draw_barrier", lambda _, rng: int(rng.choice([1, 1, 1, 9])))
    assert against_enumeration(25_000, 1)[0] < 4
    spoil(monkeypatch, sweep, "sweep_rows", lambda *a: (*a[:2], a[2]._replace(barrier=99), a[3]))
    assert against_enumeration(25_000, 1)[0] > 4


@pytest.mark.parametrize(
    ("kind", "prior", "two_arms"),
    [
        *((kind, "gaussian", False) for kind in LIKELIHOODS),
        ("real", "mom", False),
        ("real", "gaussian", True),
    ],
)
def test_the_joint_distribution_is_kept(kind, prior, two_arms):
    assert geweke(kind, prior, REPLICATES, 2, two_arms) < 4


def test_a_wrong_draw_of_the_gaps_is_caught(monkeypatch):
    """They are all that a real column has to draw, and the row kernel draws them."""
    honest = sweep.sweep_rows

    def shifting(data, *others):
        honest(data, *others)
        data.latent[0, data.columns[0, data.n_observed[0] :]] += 2

    monkeypatch.setattr(sweep, "sweep_rows", shifting)
    assert geweke("real", "gaussian", REPLICATES // 2, 2) > 4


@pytest.mark.parametrize("kind", [kind for kind in LIKELIHOODS if kind != "real"])
def test_a_wrong_latent_draw_is_caught(monkeypatch, kind):
    spoil(monkeypatch, IntervalLikelihood, "draw_latent", lambda *a: (*a[:5], 0.7 * a[5], a[6]))
    spoil(monkeypatch, Categorical, "draw_latent", lambda *a: (*a[:4], 0.7 * a[4], *a[5:]))
    assert geweke(kind, "gaussian", REPLICATES // 2, 2) > 4


def test_a_wrong_threshold_move_is_caught(monkeypatch):
    spoil(monkeypatch, ordinal_kernels, "move_cuts", lambda *a: (*a[:3], a[3] + 1, a[4]))
    assert geweke("ordinal", "gaussian", REPLICATES // 2, 2) > 4


def test_a_split_without_its_proposal_ratio_is_caught(monkeypatch):
    spoil(
        monkeypatch,
        moves,
        "_accept_or_reject",
        lambda fit, proposal, _, rng: (fit, proposal, 0.0, rng),
    )
    assert geweke("real", "gaussian", REPLICATES // 2, 2) > 4


@pytest.mark.parametrize("move", [moves.complement, moves.toggle])
def test_a_move_that_ignores_the_posterior_is_caught(monkeypatch, move):
    monkeypatch.setattr(moves, "MOVES", [move])
    monkeypatch.setattr(WeightPosterior, "log_posterior", 0.0)
    assert geweke("real", "gaussian", 3 * REPLICATES, 2) > 4


def test_a_wrong_evidence_under_a_sparse_prior_is_caught():
    class Generous(Mom):
        def posterior(self, *arguments):
            result = super().posterior(*arguments)
            return result._replace(log_evidence=result.log_evidence + np.log(1.5))

    assert geweke("real", Generous(), REPLICATES // 2, 2) > 4
