"""A model from published parameters, with no table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.inference import NormalApproximation
from limen.messages import listing
from limen.numerics import Floats, to_pairs
from limen.tables import Design, Missing, Response, Stages, fold, parse_right_side
from limen.traits.data import RESOLUTION
from limen.traits.model.definition import Trait, TraitModel
from limen.traits.model.specify import Formulas, Outline


def given_model(
    formula: Formulas,
    values: Mapping[str, Mapping[str, Any] | None],
    stages: Mapping[str, Iterable[Any]] | None,
    levels: Mapping[str, Iterable[Any]] | None,
    sides: str,
    missing: Missing,
) -> tuple[TraitModel, NormalApproximation]:
    """The model, and estimates with no correlations from ``thresholds``, ``coef`` and ``sd``."""
    outline = Outline.parse(formula, None)
    if outline.groups:
        raise InputError(
            f"Given parameters cannot have the group effect (1 | {outline.groups[0]})."
        )
    given = {option: outline.by_trait(option, value) for option, value in values.items()}
    declared = outline.by_trait("stages", stages)

    def design(right: str) -> Design:
        used = parse_right_side(right).columns
        own = {k: v for k, v in (levels or {}).items() if fold(k) in map(fold, used)}
        return Design.declare(right, own, missing)

    def declare_stages(response: Response) -> Stages | None:
        name = response.text
        if response.function or name in given["sd"]:
            if name in given["thresholds"]:
                raise InputError(f"{name!r} is a measurement, so it cannot have thresholds.")
            return None
        cuts = _numbers(given, "thresholds", name, None)
        own = Stages.declare(
            response.columns[0], declared.get(name, range(1, len(cuts) + 2)), missing
        )
        if len(own) != len(cuts) + 1 or (np.diff(cuts) <= 0).any():
            raise InputError(
                f"Trait {name!r} has {len(own)} stages, so needs {len(own) - 1} increasing "
                f"thresholds, not {cuts.tolist()}."
            )
        return own

    model = outline.model(design, declare_stages, sides, missing)
    traits, margins = zip(*(_margin(model, trait, given) for trait in model.traits), strict=True)
    if unused := set(map(fold, levels or ())) - set(map(fold, model.predictors)):
        raise InputError(f"levels= names {unused.pop()!r}, which is not in the formula.")
    flat = np.concatenate([*margins, to_pairs(np.eye(len(traits)))])
    model = replace(model, traits=traits)
    return model, model.naming.approximation(flat, np.zeros(len(flat)), np.empty((0, 0)))


def _margin(model: TraitModel, trait: Trait, given: Mapping[str, Any]) -> tuple[Trait, Floats]:
    names = model.means[trait.mean].names
    terms, listed = len(names), given["coef"].get(trait.name)
    if isinstance(listed, Mapping | pd.Series):
        ordered = _by_label(pd.Series(listed), names[1:] if trait.stages else names)
        given = {**given, "coef": {trait.name: ordered}}
    if trait.stages:
        coef = _numbers(given, "coef", trait.name, terms - 1)
        return trait, np.r_[_numbers(given, "thresholds", trait.name, None), coef]
    coef, (sd,) = _numbers(given, "coef", trait.name, terms), _numbers(given, "sd", trait.name, 1)
    if sd <= 0:
        raise InputError(f"The sd of {trait.name!r} must be positive, not {sd:g}.")
    return replace(trait, resolution=float(RESOLUTION * sd)), np.r_[-coef[0], coef[1:], np.log(sd)]


def _by_label(values: Any, names: Sequence[str]) -> Any:
    """A Series or DataFrame with its rows in the order of ``names``, unless they are unlabelled."""
    if isinstance(values.index, pd.RangeIndex):
        return values
    if sorted(map(str, values.index)) != sorted(names):
        raise InputError(f"The labels {listing(map(str, values.index))} must be {listing(names)}.")
    return values.loc[list(names)]


def _numbers(given: Mapping[str, Any], option: str, name: str, size: int | None) -> Floats:
    """One trait's numbers: ``size`` of them, or if that is None, at least one."""
    value = given[option].get(name, [])
    try:
        numbers = np.atleast_1d(np.asarray(value, dtype=float))
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    right_size = len(numbers) > 0 if size is None else len(numbers) == size
    if numbers.ndim > 1 or not right_size or not np.isfinite(numbers).all():
        raise InputError(
            f"{option}= needs {'one or more' if size is None else size} finite numbers for "
            f"trait {name!r}, not {value!r}."
        )
    return numbers


def given_corr(corr: Any, names: Sequence[str]) -> Floats:
    """The user's ``corr=`` as the correlation matrix of these traits."""
    size = len(names)
    if isinstance(corr, pd.DataFrame):
        corr = _by_label(_by_label(corr, names).T, names)
    try:
        matrix = np.asarray([[1]] if corr is None and size == 1 else corr, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if not (
        matrix.shape == (size, size)
        and np.allclose(matrix, matrix.T)
        and np.allclose(matrix.diagonal(), 1)
        and np.linalg.eigvalsh(matrix)[0] > 1e-9
    ):
        raise InputError(
            f"corr= must be a {size} by {size} correlation matrix in the formula's order of "
            "traits: symmetric, positive definite, with ones on its diagonal. Or give one "
            "number to assume for every pair, such as 0.5."
        )
    return matrix
