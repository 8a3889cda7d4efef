"""From the user's formulas and options to a `TraitModel`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from limen.errors import InputError
from limen.messages import listing
from limen.numerics import LINKS
from limen.tables import (
    TRAITS,
    Design,
    Missing,
    Response,
    Stages,
    check_limit,
    check_missing,
    check_rule,
    column,
    fold,
    parse_right_side,
    split_formula,
    split_terms,
    trait_columns,
)
from limen.traits.model.definition import MEASUREMENT_FUNCTIONS, Trait, TraitModel

Formulas = str | Sequence[str]


@dataclass(frozen=True)
class Outline:
    """The formulas taken apart, before any table is seen."""

    responses: list[Response]
    means: dict[str, str]  # each response's right side, by its text
    scales: dict[str, str]  # likewise, for those that have one
    groups: tuple[str, ...] = ()  # the columns of the terms (1 | group)

    @classmethod
    def parse(cls, formula: Formulas, scale: Formulas | None) -> Self:
        responses: list[Response] = []
        means: dict[str, str] = {}
        groups: tuple[str, ...] = ()
        for text in _texts("formula", formula):
            group, right = split_formula(text)
            if (terms := split_terms(right)).groups and terms.offset is None:
                right, groups = terms.fixed, terms.groups
            responses += group
            means |= {response.text: right for response in group}
        _check_responses(responses)
        outline = cls(responses, means, {}, groups)
        for text in _texts("scale", scale) if scale is not None else ():
            if "~" in text and not text.strip().startswith("~"):
                group, right = split_formula(text)
                names = [outline.find("scale", response.text) for response in group]
                outline.scales.update(dict.fromkeys(names, right))
            else:  # for every trait without a formula of its own
                for name in means:
                    outline.scales.setdefault(name, text.strip().removeprefix("~").strip())
        return outline

    @property
    def predictors(self) -> list[str]:
        """The variables of every right side."""
        sides = map(parse_right_side, [*self.means.values(), *self.scales.values()])
        return list(dict.fromkeys(name for side in sides for name in side.columns))

    def find(self, option: str, name: object) -> str:
        """The trait that an option names, by its text in the formula or by its column."""
        for response in self.responses:
            if fold(name) in (fold(response.text), fold(response.columns[0])):
                return response.text
        raise InputError(
            f"{option}= names {name!r}, which is not a trait of the formula: those are "
            f"{listing(self.means)}."
        )

    def by_trait(self, option: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """An option's values under the traits' own names."""
        if given is not None and not isinstance(given, Mapping):
            raise InputError(
                f"{option}= takes a dict with the traits' names as keys, not {given!r}."
            )
        return {self.find(option, name): value for name, value in (given or {}).items()}

    def model(
        self,
        design: Callable[[str], Design],
        stages: Callable[[Response], Stages | None],
        sides: str,
        missing: Missing,
    ) -> TraitModel:
        """The model, given ways to make its designs and stages, without any group effects."""
        rights = list(dict.fromkeys(self.means.values())), list(dict.fromkeys(self.scales.values()))
        means, scales = (tuple(map(design, texts)) for texts in rights)
        _check_designs(means + scales, self.responses)
        traits = [
            Trait(
                response.text,
                response.columns[0],
                response.function,
                stages(response),
                rights[0].index(self.means[response.text]),
                rights[1].index(self.scales[response.text])
                if response.text in self.scales
                else None,
            )
            for response in self.responses
        ]
        return TraitModel(tuple(traits), means, scales, check_rule(sides), check_missing(missing))


def learn_model(
    outline: Outline,
    frame: pd.DataFrame,
    *,
    stages: Mapping[str, Iterable[Any]] | None,
    continuous: Iterable[str] | str,
    sides: str,
    missing: Missing,
    link: str = "probit",
) -> TraitModel:
    """The model for a reference table."""
    declared = outline.by_trait("stages", stages)
    check_missing(missing, [*frame.columns, *(each.columns[0] for each in outline.responses)])
    if not isinstance(continuous, Iterable):
        raise InputError(f"continuous= takes a list of traits, not {continuous!r}.")
    names = [continuous] if isinstance(continuous, str) else continuous
    measured = {outline.find("continuous", name) for name in names}

    def learn_stages(response: Response) -> Stages | None:
        name = response.columns[0]
        columns = trait_columns(frame, name) or [column(frame, name)]
        if response.function is None and response.text not in measured:
            return Stages.learn(name, columns, declared.get(response.text), missing)
        if response.text in declared:
            raise InputError(f"{response.text} is a measurement, so it cannot have stages=.")
        return None

    model = outline.model(
        lambda right: Design.learn(right, frame, missing), learn_stages, sides, missing
    )
    if LINKS[check_link(link)] and not any(trait.stages for trait in model.traits):
        raise InputError(f"link={link!r} is for stages, and every trait is a measurement.")
    return replace(model, link=link, groups=outline.groups)


def check_link(link: object) -> str:
    """Return ``link`` if it is the name of one."""
    if not isinstance(link, str) or link not in LINKS:
        raise InputError(f"link must be 'probit', 'logit' or 'cloglog', not {link!r}.")
    return link


def _texts(option: str, given: object) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, Sequence) and texts and all(isinstance(t, str) for t in texts)):
        raise InputError(
            f"{option} must be text such as 'TO + ST ~ log(Age)', or a list of such texts, "
            f"not {type(given).__name__}."
        )
    return list(texts)


def _check_responses(responses: list[Response]) -> None:
    check_limit(len(responses), TRAITS, "traits", "Use fewer.")
    seen = set()
    for response in responses:
        if response.function not in MEASUREMENT_FUNCTIONS:
            raise InputError(
                f"{response.text} cannot be a trait. Write a span of stages in one cell, as 2-3."
            )
        if fold(response.columns[0]) in seen:
            raise InputError(f"Trait {response.columns[0]!r} is in the formulas twice.")
        seen.add(fold(response.columns[0]))


def _check_designs(designs: Sequence[Design], responses: list[Response]) -> None:
    traits = {fold(response.columns[0]) for response in responses}
    uses: dict[str, tuple[str, bool]] = {}
    for design in designs:
        if design.names[:1] != ("Intercept",):
            raise InputError(
                f"Leave '0 +' or '- 1' out of '~ {design.formula}': a trait's thresholds take "
                "the place of the intercept."
            )
        for name in (*design.numeric, *design.levels):
            if fold(name) in traits:
                raise InputError(f"{name!r} is both a trait and a predictor. Make it one of them.")
            use = name, name in design.levels
            if uses.setdefault(fold(name), use) != use:
                raise InputError(
                    f"The formulas use {name!r} in two ways. Spell it the same in each, and use "
                    "it as numbers or as levels, not as both."
                )
