import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import latentia as lt
from latentia.contracts import FitError
from latentia_plugins.priors.mom import Mom
from validation import bfr_cases as cases

PRIORS = ["flat", "gaussian", "spike_slab", "mom", "laplace", "laplace_mom"]


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.parametrize("method", ["variational", "em"])
@pytest.mark.parametrize("prior", PRIORS)
@settings(max_examples=8)
@given(
    n=st.integers(20, 70),
    p=st.integers(6, 70),
    batches=st.integers(0, 3),
    noise=st.sampled_from(["batch", "shared"]),
    seed=st.integers(0, 10**6),
)
def test_the_objective_never_falls(method, prior, n, p, batches, noise, seed):
    truth = lt.simulate_studies(n, p, 2, n_batches=batches, random_state=seed)
    model = cases.fit(
        truth, n_factors=4, prior=prior, method=method, noise=noise, tol=0, max_iter=25
    )
    trace = model.objective_
    assert len(trace) > 2
    assert (np.diff(trace) >= -1e-9 * np.abs(trace[1:])).all()


@pytest.mark.parametrize("method", ["variational", "em"])
@pytest.mark.parametrize("prior", PRIORS)
def test_every_prior_converges_to_the_planted_factors(studies, method, prior):
    model = cases.fit(studies, n_factors=3, prior=prior, method=method)
    assert model.converged_
    assert np.abs(cases.match(model, studies)[1]).min() > 0.9


def textbook_step(x, v, b, start):
    """One step of the published EM under the normal spike-and-slab, a variable at a time."""
    loadings, variance, zeta = start["loadings"], start["noise_variance"], start["slab_weights"]
    design, effects = np.hstack([v, b]), np.hstack([start["coef"], start["batch_effects"]])
    residual, group, (p, q) = x - design @ effects.T, b.argmax(axis=1), loadings.shape
    tau = 1 / variance[:, group]
    spread = np.array([np.linalg.inv(np.eye(q) + loadings.T * t @ loadings) for t in tau.T])
    scores = np.einsum("ikl,il->ik", spread, (residual * tau.T) @ loadings)
    second = spread + scores[:, :, None] * scores[:, None]
    scales = np.array([0.0260317771627, 0.852645])
    spike, slab = (stats.norm.pdf(loadings, scale=s) for s in np.sqrt(scales))
    inclusion = zeta * slab / (zeta * slab + (1 - zeta) * spike)
    new = {"loadings": [], "noise_variance": [], "effects": []}
    for j in range(p):
        ridge = np.diag((1 - inclusion[j]) / scales[0] + inclusion[j] / scales[1])
        m = np.linalg.solve(
            np.tensordot(tau[j], second, 1) + ridge, tau[j] * residual[:, j] @ scores
        )
        squares = (residual[:, j] - scores @ m) ** 2 + m @ spread @ m
        noise = (squares @ b + 1) / (b.sum(axis=0) - 1)
        weighted = design.T / noise[group]
        gram = weighted @ design + np.eye(len(weighted))
        for key, value in zip(
            new, (m, noise, np.linalg.solve(gram, weighted @ (x[:, j] - scores @ m))), strict=True
        ):
            new[key].append(value)
    return {key: np.array(value) for key, value in new.items()}


def test_an_em_step_from_start_values_is_the_published_one(studies):
    rng = np.random.default_rng(0)
    x, v, b = studies.X.to_numpy(), *np.hsplit(cases.design_matrix(studies), [3])[::-1]
    start = {
        "loadings": studies.loadings * [1.5, 1, 0.7] + rng.normal(0, 0.2, (60, 3)),
        "noise_variance": rng.uniform(0.5, 2, (60, 3)),
        "coef": np.repeat([[-1.9], [1.8]], 30, axis=0),
        "batch_effects": rng.normal([2, 1, 0], 0.2, (60, 3)),
        "slab_weights": np.array([0.5, 0.3, 0.2]),
    }
    model = lt.BFR(prior="spike_slab", method="em", scale=False, init=start, max_iter=1, tol=0)
    with pytest.warns(lt.LatentiaWarning, match="not converged"):
        model.fit(x, batch=b, covariates=v)
    expected = textbook_step(x, v, b, start)
    assert model.loadings_ == pytest.approx(expected["loadings"], abs=1e-6)
    assert model.noise_variance_ == pytest.approx(expected["noise_variance"], abs=1e-6)
    assert np.hstack([model.coef_, model.batch_effects_]) == pytest.approx(
        expected["effects"], abs=1e-6
    )


def test_an_objective_that_turns_nan_is_diagnosed(studies):
    class Broken(Mom):
        name = "broken"

        def posterior(self, *arguments):
            result = super().posterior(*arguments)
            return result._replace(log_evidence=result.log_evidence * np.nan)

    with pytest.raises(FitError, match="prior 'broken'"):
        cases.fit(studies, prior=Broken())
