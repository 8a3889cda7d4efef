"""A trait fit in words."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from limen.age.model import AgeModel
from limen.messages import listing
from limen.traits import Trait, TraitPriors

if TYPE_CHECKING:
    from limen.age.reference.result import TraitFit

_METHODS = {"nuts": "posterior by NUTS", "ml": "maximum likelihood", "given": "given parameters"}


def describe_fit(fit: "TraitFit", title: str, of_ages: list[str]) -> str:
    """The model, its reference sample and its convergence, in a few lines."""
    model, lines = fit.model, [f"{title}, {_METHODS[fit.method]}"]
    lines += filter(None, (fit.about.population, fit.about.citation))
    if fit.options.offered is None:
        formulas = _grouped(model, lambda t: model.means[t.mean].formula).items()
        lines += [f"{listing(names).replace(', ', ' + ')} ~ {f}" for f, names in formulas]
    else:
        lines.append("Each trait's formula was chosen from the data")
    lines += [f"Group effects: {listing(model.groups)}"] if model.groups else []
    lines += [f"Link: {model.link}"] if model.link != "probit" else []
    stages = _grouped(model, lambda t: t.stages and listing(t.stages.labels, 20))
    lines += [f"Stages of {listing(names)}: {labels}" for labels, names in stages.items()]
    for (low, high), names in _grouped(model, lambda t: model.scorable.get(t.name)).items():
        ends = [f"{word} {end:g}" for word, end in (("from", low), ("to", high)) if end is not None]
        lines.append(f"{listing(names)} can be scored {' '.join(ends) or 'at any age'}")
    if fit.shrunk:
        lines.append("The correlations' prior is centred on one common factor")
    lines += fit.source.describe() if fit.source else ()
    lines += of_ages
    lines += [str(fit.survey)] if fit.survey else []
    if fit.reference:
        totals = fit.reference.describe("aged" if model.is_age else f"with {model.age}")
        lines += [totals, *fit.reference.notes, str(fit.diagnostics)]
    if fit.loglik is not None:
        lines.append(f"{fit.loglik_kind.capitalize()}: {fit.loglik:.3f}")
    return "\n".join(lines)


def describe_ages(fit: "TraitFit") -> list[str]:
    """What ages rest on beyond the summary. For a new fit that is known without finding it."""
    if fit.age is None:
        return []
    basis = None if fit.data else fit.basis.value
    approximate = bool(basis.posterior or basis.factor) if basis else fit.method == "ml"
    drifts = basis.drift is not None if basis else fit.options.drifts(fit.model)
    priors = "default" if fit.options.priors == TraitPriors() else "chosen"
    parts = [f"use a normal approximation to the posterior under the {priors} priors"]
    parts = [*(parts if approximate else ()), *(["allow for drift"] if drifts else ())]
    return [f"Estimates of {fit.model.noun} {', and '.join(parts)}"] if parts else []


def _grouped(model: AgeModel, key: Callable[[Trait], Any]) -> dict[Any, list[str]]:
    """The traits' names by a key, without those that have none."""
    groups: dict[Any, list[str]] = {}
    for trait in model.traits:
        if found := key(trait):
            groups.setdefault(found, []).append(trait.name)
    return groups
