from pathlib import Path

import pytest

import latentia as lt
from latentia.contracts import PluginError, hooks
from latentia.contracts.registry import discover, resolve

OFFER = """
from latentia.contracts import hookimpl
from latentia_plugins.priors.gaussian import Gaussian

class Mine(Gaussian):
    name = {name!r}

@hookimpl
def {hook}():
    return [Mine()]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a distribution with a real entry point on the path."""

    def add(source):
        module = f"stranger_{tmp_path.name}"
        (tmp_path / f"{module}.py").write_text(source)
        info = tmp_path / "stranger-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stranger\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[latentia]\nmine = {module}\n")
        monkeypatch.syspath_prepend(tmp_path)
        discover.cache_clear()

    yield add
    discover.cache_clear()


def test_a_strangers_prior_fits_by_name(install, cli, studies, design):
    install(OFFER.format(name="mine", hook="latentia_priors"))
    assert lt.BFR(prior="mine").fit(studies.X, **design).n_factors_ == 3
    assert any(
        line.split()[:3] == ["prior", "mine", "stranger"] for line in cli("plugins")[1].splitlines()
    )


def test_a_duplicate_name_is_refused_and_the_rest_still_work(install, cli):
    install(OFFER.format(name="mom", hook="latentia_priors"))
    with pytest.raises(PluginError, match=r"'mom' is claimed more than once.*stranger"):
        resolve("prior", "mom")
    assert resolve("prior", "flat").name == "flat"
    assert "more than once" in cli("plugins")[2]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "no_such_library"),
        (OFFER.format(name="mine", hook="latentia_prior"), "latentia_prior"),
    ],
)
def test_a_broken_plugin_is_named_with_its_cause(install, cli, source, cause):
    install(source)
    with pytest.raises(PluginError, match=f"'stranger' failed to load.*{cause}"):
        resolve("prior", "mine")
    assert resolve("prior", "mom").name == "mom"
    assert cause in cli("plugins")[2]


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(PluginError, match=r"Did you mean 'spike_slab'.*Installed: flat"):
        resolve("prior", "Spike-slab")


def test_an_object_of_the_wrong_kind_is_refused():
    with pytest.raises(PluginError, match="Prior"):
        resolve("prior", object())


def test_every_hook_is_documented():
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    names = [name for name in vars(hooks) if name.startswith("latentia_")]
    assert len(names) == 3
    assert [name for name in names if name not in page] == []
