"""The schema of a saved fit's JSON, apart from the classes that hold a fit in memory.

These records are the file format, so nothing here may be renamed or removed without a migration.
A field that is added needs a default. It is then left out while it has that value, and the
checksums of earlier models stay as they were.
"""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

Target = TypeVar("Target")
MissingCodes = list[str] | dict[str, list[str]]
Pair = tuple[float, float]


class Record(Struct, kw_only=True, omit_defaults=True):
    """A part of the JSON."""


class Diagnostics(Record):
    converged: bool
    r_hat: float | None
    ess_bulk: float | None
    ess_tail: float | None
    divergences: int | None
    problems: list[str]
    acceptance_rate: float | None = None
    pareto_k: float | None = None


class Design(Record):
    formula: str
    terms: list[list[tuple[int, bool]]]
    levels: dict[str, list[str]]
    missing: dict[str, list[str]]
    state: list[Any]


class Spec(Record):
    """What every kind of fit has."""

    diagnostics: Diagnostics
    loglik: float | None
    seed: int | None


class Survey(Record):
    weights: str
    strata: str | None
    clusters: str | None
    domain: str | None


class FittedSurvey(Record):
    columns: Survey
    n_strata: int
    n_clusters: int
    df: int


class LinearPrior(Record):
    contrasts: list[list[float]]
    mean: list[float]
    sd: list[float]


class CountModel(Record):
    formula: str
    family: str
    bins: dict[str, str]
    exposure: str | None
    freq: str | None
    trials: str | int | None
    missing: MissingCodes
    design: Design
    zero: str | None = None
    truncation: str | None = None
    other_designs: dict[str, Design] = field(default_factory=dict)


class CountPriors(Record):
    intercept: Pair
    slope: Pair
    log_dispersion: Pair
    logit_zero_inflation: Pair
    coef: dict[str, Pair]
    zero: dict[str, Pair] = field(default_factory=dict)
    group_sd: float = 1.0


class Counts(Spec):
    model: CountModel
    n_people: int
    n_left_out: int
    bins: list[str]
    open_from: float | None
    priors: CountPriors | None
    mode: list[float]
    prior: LinearPrior | None = None
    survey: FittedSurvey | None = None
    rejection: str | None = None


class AmountModel(Record):
    formula: str
    family: str
    bins: dict[str, str]
    freq: str | None
    missing: MissingCodes
    known_mean: float | None
    design: Design
    other_designs: dict[str, Design]


class AmountPriors(Record):
    intercept: Pair
    slope: Pair
    log_sigma: Pair | None
    log_shape: Pair | None
    log_shape_a: Pair | None
    log_shape_p: Pair | None
    group_sd: float
    coef: dict[str, Pair]


class Amounts(Spec):
    model: AmountModel
    n_people: int
    n_left_out: int
    priors: AmountPriors | None
    mode: list[float]
    prior: LinearPrior | None
    survey: FittedSurvey | None
    rejection: str | None


class Stages(Record):
    name: str
    codes: list[list[str]]
    missing: list[str]


class Trait(Record):
    name: str
    column: str
    function: str | None
    stages: Stages | None
    mean: int
    scale: int | None
    anchor: int
    resolution: int | float  # the 0 of a staged trait is an integer in its model's checksum


class TraitModel(Record):
    traits: list[Trait]
    means: list[Design]
    scales: list[Design]
    age: str | None
    sides: str
    missing: MissingCodes
    scale_centre: list[float]
    covariates: dict[str, tuple[list[Any], list[float]]]
    is_age: bool = True
    held: list[Pair | None] = field(default_factory=list)
    scorable: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    link: str = "probit"
    groups: list[str] = field(default_factory=list)


class TraitPriors(Record):
    threshold: float | None
    gap: float | None
    coef: float | None
    scale: float
    log_sd: float
    lkj: float | None
    group_sd: float = 1.0


class Sampler(Record):
    chains: int
    draws: int | None
    warmup: int | None
    target_accept: float | None
    max_depth: int | None
    cores: int | None
    progress: bool | None
    retries: int


class TraitOptions(Record):
    method: str
    correlation: str
    drift: bool | None
    priors: TraitPriors
    sampler: Sampler
    paced: bool = True
    corr: float = 0.5
    parallel: bool = True
    age_ends: tuple[str, str] | None = None
    offered: list[str] | None = None


class Reference(Record):
    people: int
    left_out: int
    scored: dict[str, int]
    ages: Pair | None
    notes: list[str]
    trait_ages: dict[str, Pair] = field(default_factory=dict)
    measurements: dict[str, Pair] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)


class Drift(Record):
    ages: list[float]
    shift: list[float]
    spread: list[float]
    limits: Pair
    shift_sd: list[float] = field(default_factory=list)


class CommonFactor(Record):
    loadings: list[float]
    sd: float


class Scorability(Record):
    ages: list[float]
    log_shares: dict[str, list[float]]


class SmoothedAges(Record):
    people: int
    limits: tuple[float, float]
    density: list[float]


class Published(Record):
    source: str
    columns: dict[str, list[str | int | float | None]]
    correlation: float | None


class TraitLabel(Record):
    name: str
    region: str
    unit: str


class About(Record):
    population: str
    citation: str
    age_unit: str
    traits: dict[str, TraitLabel]


class Traits(Spec):
    model: TraitModel
    options: TraitOptions
    reference: Reference | None
    drift: Drift | None
    shrunk: bool
    validation: dict[str, Any] | None
    factor: CommonFactor | None = None
    scorability: Scorability | None = None
    ages: SmoothedAges | None = None
    published: Published | None = None
    slope_column: int | None = None  # in a non-parallel model
    about: About | None = None
    survey: FittedSurvey | None = None


class Law(Record):
    name: str
    low: float
    high: float


class Columns(Record):
    traits: list[str]
    by: str | list[str] | None
    groups: list[str]
    known_age: str | list[str] | None
    missing: MissingCodes = field(default_factory=list)
    keys: list[list[str]] = field(default_factory=list)


class Mortality(Spec):
    law: Law
    columns: Columns
    traits: Traits | None
    has_reference: bool
    mixing: dict[str, list[float | None]]
    priors: dict[str, Pair]
    people: list[int]
    known: int
    notes: list[str]
    more_traits: list[Traits] = field(default_factory=list)
    dependence: float | None = None


#: The values of a file's attribute ``limen_kind``.
KINDS: dict[str, type[Spec]] = {
    "counts": Counts,
    "amounts": Amounts,
    "traits": Traits,
    "mortality": Mortality,
}


def to_plain(value: object) -> Any:
    """A record or a dataclass as dicts, lists and numbers."""
    return msgspec.to_builtins(value, enc_hook=lambda array: array.tolist())


def recast(value: object, kind: type[Target]) -> Target:
    """A record as the dataclass that has the same fields, or the reverse, with types checked."""
    return msgspec.convert(to_plain(value), kind)


def recast_optional(value: object, kind: type[Target]) -> Target | None:
    """The same, for what may be None."""
    return None if value is None else recast(value, kind)
