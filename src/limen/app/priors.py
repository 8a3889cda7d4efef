"""The priors on offer, each of which ``limen age --prior`` can also be given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
from scipy import stats

import limen
from limen.age import TraitFit
from limen.app import typed
from limen.app.store import Model
from limen.app.web import FieldError
from limen.errors import InputError

_ADULT, _OLDEST, _IMPOSSIBLE = 15, 110, 150
#: A reference is of children if it starts below the first, and of adults if it passes the second.
_CHILD, _OLD = 10, 55
_FAMILIES: dict[str, Any] = {
    "uniform": limen.Uniform,
    "gompertz": limen.Gompertz,
    "triang": stats.triang,
}


class Assumptions(msgspec.Struct, kw_only=True):
    """The entries that a screen of ages has. A blank age is the usual one for the models."""

    models: list[str] = []
    prior: str = "reference"
    youngest: str = ""
    oldest: str = ""


@dataclass(frozen=True)
class Choice:
    """One prior, with its words."""

    title: str
    meaning: str
    argument: str  # of --prior

    def prior(self, fits: Sequence[TraitFit]) -> Any:
        family, _, numbers = self.argument.partition(":")
        families = _FAMILIES | {"reference": partial(limen.ReferenceAges, fits)}
        return families[family](*map(float, numbers.split(",")))


def unit_of(models: Sequence[Model]) -> str:
    """The unit of age, or an empty text if it is not known."""
    return max(model.fit.age_unit for model in models)


def usual_ages(models: Sequence[Model]) -> tuple[float, float]:
    """The references' ages, rounded outward. With adults they cover the whole of adult life."""
    youngest = math.floor(min(model.fit.span[0] for model in models))
    oldest = math.ceil(max(model.fit.span[1] for model in models))
    if unit_of(models) == "years" and oldest >= _OLD:
        return min(youngest, _ADULT), max(oldest, _OLDEST)
    return youngest, oldest


def possible_ages(entries: Assumptions, models: Sequence[Model]) -> tuple[float, float]:
    """The youngest and the oldest age that the user allows."""
    usual = usual_ages(models)
    ends, faults = list(usual), {}
    for k, field in enumerate(("youngest", "oldest")):
        try:
            if text := getattr(entries, field).strip():
                ends[k] = typed.number(text, unit_of(models))
        except InputError as error:
            faults[field] = str(error)
    if not faults and ends[0] < min(usual[0], 0):
        faults["youngest"] = "An age cannot be negative."
    if not faults and unit_of(models) == "years" and ends[1] > max(_IMPOSSIBLE, usual[1]):
        faults["oldest"] = f"Nobody lives to {ends[1]:g}."
    if not faults and ends[0] >= ends[1]:
        faults["oldest"] = f"The oldest age must be above the youngest, which is {ends[0]:g}."
    if faults:
        raise FieldError(faults)
    return ends[0], ends[1]


def choices(models: Sequence[Model], low: float, high: float) -> dict[str, Choice]:
    """The priors between two ages, the usual one first: the references' own, if they hold it."""
    try:
        limen.ReferenceAges([model.fit for model in models])
    except InputError:
        return _shapes(models, low, high)
    meaning = "The ages of the people behind the model."
    own = Choice("Like the reference sample", meaning, f"reference:{low:g},{high:g}")
    return {"reference": own} | _shapes(models, low, high)


def _shapes(models: Sequence[Model], low: float, high: float) -> dict[str, Choice]:
    """A flat prior between two ages, one that favours the young, and one that favours the old."""
    flat = Choice(
        "Every age alike",
        "No age in the range is favoured.",
        f"uniform:{low:g},{high:g}",
    )
    youngest, oldest = usual_ages(models)
    if unit_of(models) != "years" or youngest < _CHILD or oldest < _OLD or low > _OLDEST:
        span = f"{low:g},{high - low:g}"
        young = "The chance falls evenly with age."
        old = "The chance rises evenly with age."
        return {
            "flat": flat,
            "young": Choice("Younger is likelier", young, f"triang:0,{span}"),
            "old": Choice("Older is likelier", old, f"triang:1,{span}"),
        }

    def gompertz(hazard_at_15: float, beta: float) -> str:
        alpha = hazard_at_15 * math.exp(beta * (low - _ADULT))
        return f"gompertz:{alpha:.4g},{beta:g},{low:g},{high:g}"

    young = "Half of all adults die by about 35."
    old = "Half of all adults live to about 80."
    return {
        "flat": flat,
        "young": Choice("Most die young", young, gompertz(0.02, 0.05)),
        "old": Choice("Most die old", old, gompertz(0.0002, 0.09)),
    }


def chosen(entries: Assumptions, models: Sequence[Model], key: str = "") -> Choice:
    """The user's prior, or another of those on offer over the same ages."""
    low, high = possible_ages(entries, models)
    offered, usual = choices(models, low, high), usual_ages(models)
    choice = offered.get(key or entries.prior, next(iter(offered.values())))
    if not key and choice is offered.get("reference"):
        fault = "Nobody in the reference sample was so {}. Choose another prior."
        if low < usual[0]:
            raise FieldError({"youngest": fault.format("young")})
        if high > usual[1]:
            raise FieldError({"oldest": fault.format("old")})
    return choice


def entries_for(argument: str, models: Sequence[Model]) -> dict[str, str]:
    """The entries that give the prior with this `Choice.argument`."""
    try:
        *_, low, high = map(float, argument.partition(":")[2].split(","))
    except ValueError:
        low, high = usual_ages(models)
    high += low if argument.startswith("triang") else 0
    for key, choice in choices(models, low, high).items():
        if choice.argument == argument:
            ends = ("", "") if (low, high) == usual_ages(models) else (f"{low:g}", f"{high:g}")
            return {"prior": key, "youngest": ends[0], "oldest": ends[1]}
    raise InputError(f"The file’s prior, {argument!r}, is not one that this screen offers.")
