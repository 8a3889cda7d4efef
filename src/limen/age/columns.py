"""Which columns of a table of cases each model reads, and which are absent or left over."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from limen.age.model import AgeModel
from limen.age.model_set import ModelSet
from limen.errors import InputError
from limen.messages import listing
from limen.numerics import Bools
from limen.tables import find_column, fold, looks_scored, names_rows, text_of, trait_columns


def typed_case(scores: Mapping[str, Any]) -> pd.DataFrame:
    """One case from a dict. It names only what was scored, so absent traits need no note."""
    frame = pd.DataFrame([scores])
    frame.attrs["typed"] = True
    return frame


def share_out(models: ModelSet, frame: pd.DataFrame, wanted: Bools) -> tuple[Bools, list[str]]:
    """The wanted traits that have a column, and notes. A column goes to the first model with it."""
    taken: set[object] = set()
    used, notes = [], []
    for number, (fit, chosen) in enumerate(zip(models, models.by_model(wanted), strict=True)):
        names = np.array([trait.column for trait in fit.model.traits])
        headers = [{series.name for series in trait_columns(frame, name)} for name in names]
        present = chosen & np.array([bool(own) for own in headers])
        shared = present & np.array([not own.isdisjoint(taken) for own in headers])
        taken |= {header for d in np.flatnonzero(present) for header in headers[d]}
        used.append(present & ~shared)
        if shared.any():
            notes.append(
                f"No score may count twice, so {models.label(number)} does not use "
                f"{listing(names[shared])}, which an earlier model in the list has too."
            )
        if used[-1].any():
            notes += _absent_notes(fit.model, frame, names[chosen & ~present].tolist())
        elif chosen.any() and not present.any():
            notes.append(f"The cases have no column for {models.label(number)}: passed over.")
    if not taken:
        columns = np.array([trait.column for fit in models for trait in fit.model.traits])
        whose = "model's" if len(models) == 1 else "models'"
        raise InputError(
            f"The cases have none of the {whose} traits, which are {listing(columns[wanted])}. "
            f"Their columns are {listing(map(repr, frame.columns))}."
        )
    return np.concatenate(used), list(dict.fromkeys(notes))


def _absent_notes(model: AgeModel, frame: pd.DataFrame, absent: list[str]) -> list[str]:
    traits = f"The cases have no column for {listing(absent)}: taken as not scored."
    return ([traits] if absent and not frame.attrs.get("typed") else []) + [
        f"The cases have no column {name!r}: averaged over the reference's values."
        for name in model.covariates
        if find_column(frame, name) is None
    ]


def own_table(models: ModelSet, number: int, frame: pd.DataFrame, used: Bools) -> pd.DataFrame:
    """The table as one of several models reads it, given which of its traits are ``used``.

    Its other traits are blank, and so are the covariates of people who have none of its scores.
    A covariate that is written in another model's labels is put into this one's.
    """
    model = models.fits[number].model
    if len(models) == 1:
        return frame
    traits = (trait for trait, use in zip(model.traits, used, strict=True) if not use)
    unused = [series.name for trait in traits for series in trait_columns(frame, trait.column)]
    frame = frame.drop(columns=unused, errors="ignore")
    scored = model.cells(frame).scored.any(axis=1)
    for name in model.predictors:
        if name != model.age and (header := find_column(frame, name)) is not None:
            labels = _translation(model, name, [fit.model for fit in models])
            cells = frame[header].where(scored) if not scored.all() else frame[header]
            known = {c: labels[key] for c in cells.unique() if (key := fold(text_of(c))) in labels}
            frame[header] = cells.astype(object).replace(known) if known else cells
    return frame


def _translation(model: AgeModel, name: str, others: Iterable[AgeModel]) -> dict[str, str]:
    """Other models' labels of a covariate, folded, with this model's for each.

    Two sets of labels are the same if each of one starts just one of the other, as F and M do
    Female and Male.
    """
    own = _levels(model, name)
    found: dict[str, str] = {}
    for other in others:
        theirs = list(map(fold, _levels(other, name)))
        pairs = [
            (a, b) for a in theirs for b in own if a.startswith(fold(b)) or fold(b).startswith(a)
        ]
        if len(dict(pairs)) == len({b for _, b in pairs}) == len(pairs) == len(own) == len(theirs):
            found |= {a: b for a, b in pairs if a != fold(b)}
    return found


def _levels(model: AgeModel, name: str) -> Sequence[str]:
    designs = (item for item in model.predictors.items() if fold(item[0]) == fold(name))
    return next((design.levels.get(own, ()) for own, design in designs), ())


def unused_columns(models: ModelSet, frame: pd.DataFrame, also: Iterable[object] = ()) -> list[str]:
    """The columns that look like scores, and that neither a model nor `also` accounts for."""
    known = set(map(fold, also))
    for model in (fit.model for fit in models):
        read = (series.name for t in model.traits for series in trait_columns(frame, t.column))
        known |= set(map(fold, [*read, *model.predictors]))
    unused = []
    for header, series in frame.items():
        if fold(header) in known or names_rows(str(header)) or str(header).startswith("Unnamed"):
            continue
        if looks_scored(series):
            unused.append(str(header))
    return unused


def unused_notes(models: ModelSet, frame: pd.DataFrame, also: Iterable[object] = ()) -> list[str]:
    """A note that lists the `unused_columns`, if there are any."""
    unused = unused_columns(models, frame, also)
    cause = "the model has no such trait" if len(models) == 1 else "no model has such a trait"
    return [f"Not used, as {cause}: {listing(unused, 30)}."] if unused else []
