"""A trait model that knows which of its predictors is age."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.inference import recast, schema, to_plain
from limen.messages import listing
from limen.numerics import Floats, rounded, rounded_range
from limen.tables import Design, Stages, Within, fold
from limen.traits import Cells, Trait, TraitModel, check_link, specialise

#: A numeric covariate is remembered by the means of so many equal parts of the sample.
_COVARIATE_VALUES = 9
#: A variable with no more whole values than this is taken for a code, unless it is called age.
_CODES = 10
#: Predictors are kept for reuse if they have no more rows than this.
_REMEMBERED_ROWS = 4100
_AGE_WORD = re.compile(
    r"\b(?:known|true|death)?(?:age|âge|alter|edad|idade|età|leeftijd)"
    r"(?:[symd]|yrs?|years?|mos?|months?|days?|atdeath)?\b|^(?:years|yrs|months)$"
)


@dataclass(frozen=True, kw_only=True)
class AgeModel(TraitModel):
    """The traits' model, with its age and its covariates.

    Attributes
    ----------
    age
        The predictor that is age, if one is.
    covariates
        For each other predictor, values and their shares of the reference sample. A case that
        leaves the predictor blank is averaged over them.
    is_age
        False if ``age`` is a lone predictor such as stature. It can be estimated in the same way.
    held
        For each mean design and then each scale design, the ages beyond which it stays as it is at
        their ends, or None if it goes on. Empty if all go on.
    scorable
        By trait, the youngest and oldest age at which it was declared that it can be scored.
    """

    age: str | None
    covariates: Mapping[str, tuple[list[Any], list[float]]]
    is_age: bool = True
    held: tuple[tuple[float, float] | None, ...] = ()
    scorable: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, model: TraitModel, age: str | None, **more: Any) -> Self:
        """Until a reference sample says otherwise, a covariate's levels are equally common."""
        levels = (item for design in model.means for item in design.levels.items())
        covariates = {name: (list(own), [1 / len(own)] * len(own)) for name, own in levels}
        parts = {part.name: getattr(model, part.name) for part in fields(TraitModel)}
        return cls(**parts, age=age, covariates=covariates, **more)

    @property
    def noun(self) -> str:
        """What to call the quantity that is estimated."""
        return "age" if self.is_age else self.age or "covariates"

    def check_probit(self, needs: str) -> None:
        """Refuse what is written for one normal residual alone."""
        if self.groups:
            raise InputError(
                f"{needs} a model without group effects. Leave out (1 | {self.groups[0]}), or use "
                "fit.predict() for the probability of each stage."
            )
        if self.link != "probit":
            raise InputError(
                f"{needs} the probit link, and this model has link={self.link!r}. Fit it without "
                "link=, or use fit.predict() for the probability of each stage."
            )

    def for_reference(self, variables: pd.DataFrame, cells: Cells) -> Self:
        """The model with each trait's knots and range of ages taken from the people scored on it.

        A mean that is a straight line in one function of age goes on beyond that range. Any other
        could turn round there, and so could an sd, so they are held at their last value.
        """
        covariates = {name: _typical(variables[name]) for name in variables if name != self.age}
        model = replace(self, covariates=covariates, held=())
        if self.age is None:
            return specialise(model, variables, cells)
        ages = variables[self.age].to_numpy()
        model = specialise(model, variables.assign(**{self.age: rounded(ages)}), cells)
        held: list[tuple[float, float] | None] = [None] * len(model.means + model.scales)
        for trait, scored in zip(model.traits, cells.scored.T, strict=True):
            if scored.any():
                span = rounded_range(ages[scored])
                if _bends(model, model.means[trait.mean], span):
                    held[trait.mean] = span
                if trait.scale is not None and self.age in model.scales[trait.scale].numeric:
                    held[len(model.means) + trait.scale] = span
        return replace(model, held=tuple(held) if any(held) else ())

    def going_on(self) -> Self:
        """The model whose means all go on beyond their people, as suits monotone curves.

        One with an interaction could still turn round, and stays held.
        """
        free = [":" not in "".join(design.names) for design in self.means]
        free += [False] * len(self.scales)
        held = tuple(None if own else span for span, own in zip(self.held, free, strict=False))
        return replace(self, held=held if any(held) else ())

    def _within(self, design: int) -> Within:
        span = self.held[design] if self.held else None
        return span and {str(self.age): span}

    def usual_covariates(self) -> pd.DataFrame:
        """One row with a common, central value of each covariate."""
        usual = {
            name: [values[int(np.searchsorted(np.cumsum(shares), 0.5))]]
            for name, (values, shares) in self.covariates.items()
        }
        return pd.DataFrame(usual, index=[0])

    def to_record(self) -> schema.TraitModel:
        """The model as a file holds it."""
        traits = [vars(t) | {"stages": t.stages and t.stages.to_dict()} for t in self.traits]
        record = {part.name: getattr(self, part.name) for part in fields(self)} | {
            "traits": traits,
            "means": [design.to_dict() for design in self.means],
            "scales": [design.to_dict() for design in self.scales],
        }
        return recast(record, schema.TraitModel)

    @classmethod
    def from_record(cls, record: schema.TraitModel) -> Self:
        """The reverse of `to_record`, with the formulas and stages checked again."""
        traits = (
            Trait(**trait | {"stages": trait["stages"] and Stages.from_dict(trait["stages"])})
            for trait in to_plain(record.traits)
        )
        return cls(
            traits=tuple(traits),
            means=tuple(map(Design.from_dict, to_plain(record.means))),
            scales=tuple(map(Design.from_dict, to_plain(record.scales))),
            sides=record.sides,
            missing=record.missing,
            scale_centre=tuple(record.scale_centre),
            link=check_link(record.link),
            groups=tuple(record.groups),
            age=record.age,
            covariates=record.covariates,
            is_age=record.is_age,
            held=tuple(record.held),
            scorable=record.scorable,
        )


def choose_age(
    model: TraitModel, age: str | None, frame: pd.DataFrame | None = None
) -> tuple[str | None, bool]:
    """The variable that can be estimated, and whether it is an age.

    It is the one named, else the one that is called age, else a lone numeric one that is no code.
    """
    numeric = list(dict.fromkeys(n for d in model.means + model.scales for n in d.numeric))

    def values(name: str) -> Floats:
        return np.unique(model.variables(frame, [name])[name].dropna())

    if age is not None:
        if not (named := [name for name in numeric if fold(name) == fold(age)]):
            raise InputError(
                f"age={age!r} is not a numeric variable of the formula: those are "
                f"{listing(map(repr, numeric)) or 'none'}."
            )
        if frame is not None and len(values(named[0])) == 2:
            raise InputError(f"age={age!r} has only two values, so it is a code and not an age.")
        return named[0], True
    called = [name for name in numeric if called_age(name)]
    if len(called) == 1 and (frame is None or len(values(called[0])) != 2):
        return called[0], True
    if len(numeric) != 1:
        return None, False
    if frame is not None:
        seen = values(numeric[0])
        if (len(seen) <= _CODES and (seen == seen.round()).all()) or seen.min() < 0:
            return None, False
    return numeric[0], False


def check_scorable(model: TraitModel, given: object) -> dict[str, tuple[Any, Any]]:
    """The user's ``scorable=``, by the traits' names."""
    if given is None:
        return {}
    spans = given if isinstance(given, Mapping) else dict.fromkeys(model.names, given)
    return {model.names[model.index(name)]: _age_limits(span) for name, span in spans.items()}


def _age_limits(span: Any) -> tuple[float | None, float | None]:
    match span:
        case [Real() | None, Real() | None]:
            low, high = (None if end is None or np.isinf(end) else float(end) for end in span)
            if low is None or high is None or low < high:
                return low, high
    raise InputError(
        "scorable= takes the youngest and oldest age at which a trait can be scored, such as "
        f"(15, None), or a dict of those by trait, not {span!r}."
    )


def called_age(name: str) -> bool:
    """Whether a word of a name says that it is an age, however its words were joined."""
    return bool(_AGE_WORD.search(fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]", " ", name))))


def _bends(model: AgeModel, design: Design, span: tuple[float, float]) -> bool:
    """Whether some coefficients could make a design's mean turn round as age rises."""
    if model.age not in design.numeric or span[0] == span[1]:
        return False
    ages = pd.DataFrame({model.age: np.linspace(span[0], 2 * span[1] - span[0], 24)})
    columns = design.matrix(ages.join(model.usual_covariates(), how="cross"), check=False)
    steps = np.diff(columns[np.isfinite(columns).all(axis=1)], axis=0)
    steps = steps[:, np.abs(steps).max(axis=0) > 1e-12]
    turns = ((steps > 1e-12).any(axis=0) & (steps < -1e-12).any(axis=0)).any()
    return bool(
        turns or (steps.size and np.linalg.matrix_rank(steps / np.abs(steps).max(axis=0), 1e-9) > 1)
    )


def along_age(
    model: AgeModel, covariates: pd.DataFrame, grid: Floats, check: bool = True
) -> tuple[Floats, Floats]:
    """The predictors x and w of each row of covariates at each age, (row, age, column).

    They are read-only. One estimate asks for the same few many times, as does the next case.
    """
    if len(covariates) * len(grid) > _REMEMBERED_ROWS:
        return _along_age(model, covariates, grid, check)
    key = id(model), repr(covariates.to_dict("split", index=False)), len(covariates), grid.tobytes()
    return _remembered(_Request((*key, check), (model, covariates, grid, check)))


@dataclass(frozen=True)
class _Request:
    """It keeps the model alive, so that no other can take its id."""

    key: tuple[Any, ...]
    arguments: tuple[AgeModel, pd.DataFrame, Floats, bool] = field(compare=False)


@lru_cache(maxsize=16)
def _remembered(request: _Request) -> tuple[Floats, Floats]:
    x, w = _along_age(*request.arguments)
    x.flags.writeable = w.flags.writeable = False
    return x, w


def _along_age(
    model: AgeModel, covariates: pd.DataFrame, grid: Floats, check: bool
) -> tuple[Floats, Floats]:
    ages = grid.copy()
    ages[0] += 1e-4 * (grid[1] - grid[0])  # so that a prior may start at 0 under log(age)
    if len(covariates.columns):
        covariates = model.variables(covariates, covariates.columns)  # read once for all designs
    variables = covariates.iloc[np.repeat(np.arange(len(covariates)), len(grid))]
    variables = variables.assign(**{str(model.age): np.tile(ages, len(covariates))})
    x, w = model.matrices(variables, check=False)
    if check and not (finite := np.isfinite(np.hstack([x, w])).all(axis=1)).all():
        where = variables.iloc[finite.argmin()]
        raise InputError(
            "The model's formula has no finite value where "
            f"{' and '.join(f'{name} is {value}' for name, value in where.items())}. "
            "Use a prior that stays within the ages for which it has, or correct the case."
        )
    shape = len(covariates), len(grid)
    return x.reshape(*shape, x.shape[1]), w.reshape(*shape, w.shape[1])


def _typical(series: pd.Series) -> tuple[list[Any], list[float]]:
    """A few values that stand for a covariate, and their shares."""
    most = np.clip(len(series) // 4, 2, _COVARIATE_VALUES)  # never so many as to list the people
    if series.dtype == float and series.iloc[:10_000].nunique() > most:
        parts = np.array_split(np.sort(series.to_numpy()), most)
        return [float(p.mean()) for p in parts], [len(p) / len(series) for p in parts]
    shares = series.value_counts(normalize=True).sort_index()
    return shares.index[shares > 0].tolist(), shares[shares > 0].tolist()
