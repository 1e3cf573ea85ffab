"""Find installed plugins, and turn a name into one."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from latentia.contracts import hooks
from latentia.contracts.errors import PluginError, hint, listing
from latentia.contracts.likelihood import Likelihood
from latentia.contracts.plugin import Plugin
from latentia.contracts.prior import Prior
from latentia.contracts.tests import StatisticalTest

KINDS: dict[str, tuple[str, type[Plugin]]] = {
    "prior": ("latentia_priors", Prior),
    "likelihood": ("latentia_likelihoods", Likelihood),
    "test": ("latentia_tests", StatisticalTest),
}


@dataclass(frozen=True)
class Offer:
    """One plugin and the distribution that supplies it."""

    kind: str
    plugin: Plugin
    source: str


@dataclass
class Catalogue:
    """Everything on offer, and a sentence for each package that failed to load."""

    offers: list[Offer] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def clash(self, kind: str, name: str) -> str | None:
        """A sentence if more than one plugin claims this name."""
        sources = [o.source for o in self.offers if (o.kind, o.plugin.name) == (kind, name)]
        if len(sources) < 2:
            return None
        return (
            f"The {kind} name '{name}' is claimed more than once, by {listing(sources)}. "
            "Uninstall one, or pass the plugin object in place of its name."
        )

    def rows(self) -> list[tuple[str, str, str, str]]:
        """Each plugin's kind, name, source and summary."""
        return sorted((o.kind, o.plugin.name, o.source, o.plugin.summary) for o in self.offers)

    def problems(self) -> list[str]:
        clashes = {self.clash(offer.kind, offer.plugin.name) for offer in self.offers}
        return [*sorted(filter(None, clashes)), *self.failures]


@cache
def discover() -> Catalogue:
    """Load the `latentia` entry points. One broken package does not disable the others."""
    catalogue = Catalogue()
    for entry in entry_points(group=hooks.PROJECT):
        source = entry.dist.name if entry.dist else entry.name
        try:
            catalogue.offers += _offers_of(entry.load(), source)
        except Exception as error:
            catalogue.failures.append(
                f"The plugin module '{entry.value}' from '{source}' failed to load "
                f"({type(error).__name__}: {error}). Repair or uninstall it."
            )
    return catalogue


def _offers_of(module: object, source: str) -> list[Offer]:
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()  # a misspelt hook would otherwise offer nothing, silently
    return [
        Offer(kind, _checked(kind, plugin), source)
        for kind, (hook, _) in KINDS.items()
        for plugins in getattr(manager.hook, hook)()
        for plugin in plugins
    ]


def kind_of(plugin: Plugin) -> str:
    return next(kind for kind, (_, base) in KINDS.items() if isinstance(plugin, base))


def _checked(kind: str, plugin: object) -> Plugin:
    base = KINDS[kind][1]
    if not isinstance(plugin, base) or not isinstance(getattr(plugin, "name", None), str):
        raise PluginError(
            f"A {kind} must be a name or a named instance of latentia.contracts.{base.__name__}, "
            f"not an object of type {type(plugin).__name__}."
        )
    return plugin


def resolve(kind: str, choice: object) -> Any:
    """The plugin that `choice` names, or `choice` itself if it is a plugin of this kind."""
    if not isinstance(choice, str):
        return _checked(kind, choice)
    catalogue = discover()
    if clash := catalogue.clash(kind, choice):
        raise PluginError(clash)
    known = {o.plugin.name: o.plugin for o in catalogue.offers if o.kind == kind}
    if choice in known:
        return known[choice]
    installed = f"{hint(choice, known)}Installed: {', '.join(sorted(known)) or 'none'}."
    raise PluginError(
        " ".join([f"There is no {kind} named '{choice}'.", installed, *catalogue.failures])
    )
