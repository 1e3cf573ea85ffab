import pytest

from latentia.testing import check_prior
from latentia_plugins.priors.mom import Mom


def scaled(field):
    return lambda posterior: posterior._replace(**{field: getattr(posterior, field) * 1.001})


@pytest.mark.parametrize(
    ("method", "spoil", "complaint"),
    [
        ("log_density", lambda value: value + 0.01, "integral"),
        ("posterior", scaled("mean"), "posterior mean"),
        ("posterior", scaled("variance"), "posterior variance"),
        ("posterior", scaled("inclusion"), "posterior inclusion"),
        ("posterior", scaled("log_evidence"), "posterior log_evidence"),
        ("em_update", lambda m: m * 0.999, "em_update"),
        ("draw", lambda pair: (pair[0] * 1.05, pair[1]), "draws' mean"),
        ("draw", lambda pair: (pair[0], 1 - pair[1]), "draws' inclusion"),
        ("update_scales", lambda scales: {}, "learned the scales"),
    ],
)
def test_each_kind_of_mistake_is_caught(method, spoil, complaint):
    prior = Mom()
    honest = getattr(Mom(), method)
    setattr(prior, method, lambda *arguments: spoil(honest(*arguments)))
    with pytest.raises(AssertionError, match=complaint):
        check_prior(prior)
