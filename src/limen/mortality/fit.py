"""Estimating the ages at death in a cemetery."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from limen.age import AgeModel, Fits, ModelSet, blanked
from limen.checks import choose_seed
from limen.errors import InputError, note
from limen.inference import Sampler, check_sampler
from limen.messages import listing
from limen.mortality.cemetery import Cemetery, check_not_empty
from limen.mortality.columns import Columns, one_or_more
from limen.mortality.hazards import Law, choose_priors, usual_priors
from limen.mortality.identify import range_notes
from limen.mortality.result import MortalityFit
from limen.mortality.with_reference.posterior import prepare_groups, sample_with_reference
from limen.mortality.without_reference.model import JOINT_PRIORS, JointPosterior
from limen.mortality.without_reference.posterior import sample_without_reference
from limen.numerics import Floats
from limen.tables import Missing, Response, Table, as_frame, fold
from limen.traits import Outline, learn_model

_ADULT, _OLDEST, _OLDEST_UNREFERENCED = 15, 110, 100
#: A reference with people younger than this is not of adults.
_CHILD = 10


def fit_mortality(
    reference: Fits | None,
    cemetery: Table,
    *,
    hazard: str = "gompertz",
    ages: tuple[float, float] | None = None,
    by: str | Sequence[str] | None = None,
    known_age: str | Sequence[str] | None = None,
    dependence: float | None = None,
    traits: Iterable[str] | None = None,
    stages: Mapping[str, Iterable[Any]] | None = None,
    missing: Missing = (),
    sides: str | None = None,
    priors: Mapping[str, tuple[float, float]] | None = None,
    sampler: Sampler | None = None,
    seed: int | None = None,
) -> MortalityFit:
    """Estimate a cemetery's distribution of age at death from its people's scores.

    Parameters
    ----------
    reference : TraitFit, a list of them, or None
        Trait models fitted to people of known age, as for `estimate_age`. Their uncertainty is
        carried into the result. With None, only ``known_age`` is used, unless ``traits`` are named:
        those are learned from the cemetery itself, and much then rests on the prior.
    cemetery : DataFrame or path
        One row for each person. Any score may be blank.
    hazard : {"gompertz", "makeham", "siler"}
        ``alpha * exp(beta * (age - youngest))``; that plus a ``constant``; or those plus
        ``infant_alpha * exp(-infant_beta * (age - youngest))``.
    ages : (youngest, oldest), optional
        The possible ages at death, in years. The default is (15, 110) for adults, (0, 110) if
        there are children too, and (15, 100) if the traits are to be learned.
    by : str or list of str, optional
        Columns of groups, such as sex and site. Each combination gets its own hazard.
    known_age : str or (str, str), optional
        A column of ages or classes such as ``40-49`` and ``60+``, blank where unknown; or the two
        columns of each person's least and greatest age. No column of ages is read otherwise.
    dependence : float, optional
        As for `estimate_age`.
    traits : list of str, optional
        With a reference, use only these. Without one, the columns that are scores; their stages
        must run from young to old.
    stages, sides : optional
        As for `fit_traits`, when there is no reference.
    missing : list or dict, optional
        Codes that mean "not scored" or "unknown", beside any that the reference model has.
    priors : dict, optional
        Lognormal priors as (median, sd of the log), for ``hazard_at_45`` (in place of alpha) and
        each other term. Without a reference: for ``scatter`` and ``loading``, and the two ends of
        ``beta_range``.
    sampler : Sampler, optional
        Options for NUTS.
    seed : int, optional
        The same seed gives the same draws.

    Returns
    -------
    MortalityFit

    Examples
    --------
    >>> import limen
    >>> cemetery = limen.datasets.auricular_simulated().drop(columns="Age")
    >>> fit = limen.fit_mortality(limen.load("auricular"), cemetery, ages=(15, 110), seed=1)
    >>> fit.summary().index.tolist()
    ['alpha', 'beta', 'modal_age', 'life_expectancy']
    """
    sampler, seed = check_sampler(sampler), choose_seed(seed)
    names, groups = _trait_names(traits), one_or_more("by", by) or ()
    frame = as_frame(cemetery, keep_empty=True, groups=groups)
    given = ModelSet(()) if reference is None else ModelSet.of(reference, dependence)
    _check_years(given)
    learned = None
    if reference is None and (names or known_age is None):
        learned = _unknown_traits(frame, names, stages, missing, sides or "span")
    elif stages or sides:
        raise InputError(
            "stages= and sides= are for a cemetery with no reference, whose traits= are to be "
            "learned. A reference model reads scores by the rules with which it was fitted."
        )
    references, used, passed_over = _scored_references(given, frame, names, missing)
    models = [learned] if learned else [fit.model for fit in references]
    used, missing = (learned.names, ()) if learned else (used, missing)
    columns = Columns.learn(models, frame, used, by, known_age, missing)
    if ages is None:
        ages = _usual_ages(given, references, learned, columns.read_ages(models, frame))
    law = Law.checked(hazard, ages)
    if learned:
        _check_unreferenced(law)
    chosen = choose_priors(priors, JOINT_PRIORS if learned else usual_priors(law))
    people = Cemetery.read(references, learned, frame, columns, law)
    check_not_empty(people, columns)

    if learned:
        joint = JointPosterior.of(learned, people, law, chosen)
        sampled = sample_without_reference(learned, joint, people, columns, sampler, seed)
    else:
        prepared = prepare_groups(people, columns, law, chosen)
        sampled = sample_with_reference(references, prepared, columns, sampler, seed)
    if refused := np.count_nonzero(people.refusals):
        sampled.notes.append(f"The scores of {refused:,} were impossible, and were not used.")
    notes = [*sampled.notes, *range_notes(law, law.terms_of(sampled.draws), references, people)]
    assumed = people.evidence[people.used & ~people.exact].assumptions()
    fit = MortalityFit(
        law=law,
        columns=columns,
        models=sampled.models,
        has_reference=reference is not None,
        estimates=sampled.draws,
        diagnostics=sampled.diagnostics,
        people=np.bincount(people.group[people.used]).tolist(),
        known=int(np.sum(people.used & people.recorded)),
        priors=chosen,
        notes=notes + assumed,
        seed=seed,
        cemetery=people,
    )
    for message in (*passed_over, *people.notes, *notes, *(assumed if dependence is None else ())):
        note(message)
    fit.diagnostics.warn()
    return fit


def _check_years(references: ModelSet) -> None:
    """The laws, their priors and the life table are all in years."""
    for unit in (fit.age_unit for fit in references):
        if unit in ("months", "weeks", "days"):
            raise InputError(
                f"The reference model's ages are in {unit}, and a cemetery's must be in years. "
                "Convert the reference's ages to years, and fit it again."
            )


def _scored_references(
    given: ModelSet, frame: pd.DataFrame, names: list[str] | None, missing: Missing
) -> tuple[ModelSet, list[str], list[str]]:
    """The models under which anyone is scored, the traits to use, and notes on the other models."""
    if not given:
        return given, [], []
    wanted, table = given.by_model(given.chosen(names)), blanked(frame, missing)
    scored = [True]
    if len(given) > 1:
        scored = [
            bool(f.model.cells(table).scored[:, w].any())
            for f, w in zip(given, wanted, strict=True)
        ]
    kept = [number for number, own in enumerate(scored) if own or not any(scored)]
    fits = tuple(given.fits[number] for number in kept)
    traits = [name for k in kept for name in np.array(given.fits[k].traits)[wanted[k]].tolist()]
    others = (given.label(number) for number in range(len(given)) if number not in kept)
    notes = [f"Nobody is scored under {label}: passed over." for label in others]
    return replace(given, fits=fits), list(dict.fromkeys(traits)), notes


def _usual_ages(
    given: ModelSet, references: ModelSet, learned: AgeModel | None, known: Floats
) -> tuple[float, float]:
    """From birth if there are children, by their scores or by their known ages (person, 2)."""
    if learned:
        return _ADULT, _OLDEST_UNREFERENCED
    spans = [fit.reference.ages for fit in references if fit.reference and fit.reference.ages]
    young = [span for span in spans if span[0] < _CHILD]
    if (children := bool(young)) and len(young) == len(references):
        raise InputError(
            f"The reference sample is aged {young[0][0]:.3g} to {young[0][1]:.3g}, so the usual "
            "range for adults will not do. Give the youngest and oldest possible age in ages= "
            "(--ages)."
        )
    if len(given) != 1:  # with a lone reference of adults, a child's age is more likely a slip
        children |= bool((known[:, 0] < _ADULT).any())
    return (0 if children else _ADULT), _OLDEST


def _trait_names(traits: Any) -> list[str] | None:
    if traits is None:
        return None
    names = (
        list(traits) if isinstance(traits, Iterable) and not isinstance(traits, str) else [traits]
    )
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError(f"traits= takes a list of column names, not {traits!r}.")
    if len(set(map(fold, names))) < len(names):
        raise InputError(f"traits= names a trait twice: {listing(names)}.")
    return names


def _check_unreferenced(law: Law) -> None:
    if law.name != "gompertz":
        raise InputError(
            f"Without a reference model the data cannot identify a {law.name.capitalize()} hazard. "
            "Use hazard='gompertz', or give a reference."
        )
    if law.low < _CHILD:
        raise InputError(
            "Without a reference model the prior is a law of adult mortality, so ages must start "
            f"at {_CHILD} or more, not {law.low:g}. Leave the children out, or give a reference."
        )


def _unknown_traits(
    frame: pd.DataFrame, names: list[str] | None, stages: Any, missing: Missing, sides: str
) -> AgeModel:
    """A model of staged traits on log(Age), whose parameters are still to be learned."""
    if names is None:
        raise InputError(
            "Without a reference model, say which columns are scores with traits= (--traits), or "
            "which hold ages or age classes with known_age= (--known-age). "
            f"The table has {listing(map(repr, frame.columns))}."
        )
    outline = Outline(
        [Response(name, (name,)) for name in names], dict.fromkeys(names, "log(Age)"), {}
    )
    aged = frame.assign(Age=1.0)  # the design only needs to see that age is a number
    model = learn_model(outline, aged, stages=stages, continuous=(), sides=sides, missing=missing)
    return AgeModel.of(model, "Age")
