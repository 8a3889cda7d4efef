"""A whole model's formulas, chosen on a reference table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import pandas as pd

from limen.age.automatic.candidates import PEOPLE_EACH, Candidate, Candidates
from limen.age.automatic.search import Search
from limen.age.automatic.terms import age_scales, quoted
from limen.age.gate.reference import screen_reference
from limen.age.model import AgeModel
from limen.errors import InputError
from limen.numerics import Floats
from limen.tables import Design
from limen.traits import MEASUREMENT_FUNCTIONS, Trait, TraitPriors

#: So few stages say little of the shape of a curve.
_EVENT_STAGES = 3


def choose_formulas(
    model: AgeModel, frame: pd.DataFrame, covariates: Sequence[str], transform: bool = False
) -> AgeModel:
    """The model with the same traits, stages and rules, and the formulas that suit the table.

    Only with ``transform`` may a measurement change its transformation, and so its name.
    """
    ages = model.variables(frame, [str(model.age)])[model.age].dropna().to_numpy()
    terms = [quoted(name) for name in covariates]
    plain = age_scales(str(model.age), ages)[0], *terms
    simple = [Candidate(trait.function, plain, (), 0, 0) for trait in model.traits]
    prepared = screen_reference(_rebuilt(model, frame, simple), frame, TraitPriors()).prepared
    variables, cells = prepared.variables, prepared.own.cells
    levels = prepared.model.means[0].levels
    for name in levels if transform else ():
        _check_levels(variables[name])

    @cache
    def columns(term: str) -> Floats:
        if parts := _interaction(term, terms):
            return columns(parts[0]) * columns(parts[1])
        used = {name: own for name, own in levels.items() if quoted(name) == term}
        return Design.declare(term, used).matrix(variables)[:, 1:]

    scales = age_scales(str(model.age), variables[model.age].to_numpy())
    functions = list(MEASUREMENT_FUNCTIONS) if transform else []
    chosen: dict[int, Candidate] = {}
    for kind in _kinds(model.traits):
        search = Search([Candidates(model.traits[d], cells[:, [d]], columns) for d in kind], scales)
        staged = model.traits[kind[0]].stages
        found = search.stages(terms) if staged else search.measurements(functions, terms)
        chosen |= dict(zip(kind, found, strict=True))
    return _rebuilt(model, frame, [chosen[d] for d in sorted(chosen)])


def _check_levels(covariate: pd.Series) -> None:
    """Refuse a rare level beside common ones, which would keep them all out of the model."""
    people = covariate.value_counts()
    rare = people[people.between(1, PEOPLE_EACH - 1)]
    if len(rare) and (people >= PEOPLE_EACH).sum() > 1:
        label = rare.index[0]
        raise InputError(
            f"Column {covariate.name!r} has {label!r} for only {rare.iloc[0]} of the people, which "
            f"is too few to estimate its effect. If it means unknown, declare "
            f"missing={{{covariate.name!r}: [{label!r}]}}. Otherwise merge it with another level."
        )


def _kinds(traits: Sequence[Trait]) -> list[list[int]]:
    """The measurements; the traits that mark one event; and those with a series of stages."""
    kinds = [0 if not t.stages else 1 if len(t.stages) <= _EVENT_STAGES else 2 for t in traits]
    return [[d for d, own in enumerate(kinds) if own == kind] for kind in set(kinds)]


def _interaction(term: str, covariates: Sequence[str]) -> tuple[str, str] | None:
    """The covariate and the term in age of which a term is the product."""
    found = ((name, term[len(name) + 1 :]) for name in covariates if term.startswith(f"{name}:"))
    return next(found, None)


def _rebuilt(model: AgeModel, frame: pd.DataFrame, choices: Sequence[Candidate]) -> AgeModel:
    means = list(dict.fromkeys(choice.mean for choice in choices))
    noises = list(dict.fromkeys(choice.noise for choice in choices if choice.noise))
    traits = tuple(
        replace(
            trait,
            name=trait_name(trait.column, choice.function),
            function=choice.function,
            mean=means.index(choice.mean),
            scale=noises.index(choice.noise) if choice.noise else None,
        )
        for trait, choice in zip(model.traits, choices, strict=True)
    )
    renamed: Mapping[str, str] = {a.name: b.name for a, b in zip(model.traits, traits, strict=True)}

    def learn(terms: Sequence[str]) -> Design:
        return Design.learn(" + ".join(terms), frame, model.missing)

    return replace(
        model,
        traits=traits,
        means=tuple(map(learn, means)),
        scales=tuple(map(learn, noises)),
        scale_centre=(),
        held=(),
        scorable={renamed[name]: span for name, span in model.scorable.items()},
    )


def trait_name(column: str, function: str | None) -> str:
    """A trait as a formula names it."""
    return f"{function}({quoted(column)})" if function else column
