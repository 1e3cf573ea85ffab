"""Which priors can work with which way of fitting, from what they declare."""

from latentia.contracts.errors import PluginError
from latentia.contracts.likelihood import Likelihood
from latentia.contracts.plugin import Plugin
from latentia.contracts.prior import Prior
from latentia.contracts.registry import discover, resolve

METHODS = {"BFR": ("variational", "em", "gibbs"), "GLFM": ("gibbs",), "CIBP": ("gibbs",)}


def can_pair(method: str, prior: Prior) -> bool:
    return prior.proper or method != "gibbs"


def prior_for(model: str, method: str, choice: object) -> Prior:
    prior = resolve("prior", choice)
    if not can_pair(method, prior):
        raise PluginError(
            f"The prior '{prior.name}' is improper, so {model}'s Gibbs sampler would have no "
            "posterior to draw from. Use a proper prior, such as 'gaussian'."
        )
    return prior


def grid() -> str:
    """A Markdown table of what each model and method takes, among the installed plugins."""

    def names(plugins: list[Plugin]) -> str:
        return ", ".join(f"`{plugin.name}`" for plugin in plugins) or "none"

    offered = [offer.plugin for offer in discover().offers]
    priors = [plugin for plugin in offered if isinstance(plugin, Prior)]
    likelihoods = names([plugin for plugin in offered if isinstance(plugin, Likelihood)])
    lines = ["| Model | Method | Likelihoods | Priors | Refused |", "|---|---|---|---|---|"]
    for model, methods in METHODS.items():
        for method in methods:
            taken = names([prior for prior in priors if can_pair(method, prior)])
            refused = names([prior for prior in priors if not can_pair(method, prior)])
            lines.append(f"| {model} | {method} | {likelihoods} | {taken} | {refused} |")
    return "\n".join(lines)
