"""A case as a table of one row, which ``limen age`` reads and the screen opens again.

What is not a score goes in columns whose names begin ``limen_``. None holds a bare number, which
``limen age`` would point out as a score that it had not used.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import pandas as pd

from limen.app import priors, wording
from limen.app.case.entries import Case, Entries, Score
from limen.app.sheet import SIDES, Field, Row, Sheet
from limen.app.store import Model, Upload
from limen.errors import InputError
from limen.messages import listing
from limen.tables import (
    find_column,
    fold,
    is_blank,
    names_rows,
    numbers,
    text_of,
    trait_columns,
)

_TEXTS = ("name", "older_than", "claimed_age", "analyst", "laboratory")


def to_table(case: Case) -> pd.DataFrame:
    """The case, with its models, prior and questions."""
    entries = case.entries
    settings = {
        "models": ",".join(model.name for model in case.models),
        "prior": priors.chosen(entries, case.models).argument,
        "checksums": " ".join(f"sha256:{model.fit.checksum}" for model in case.models),
        **{name: f"“{text}”" if (text := getattr(entries, name)) else "" for name in _TEXTS},
    }
    named = {f"limen_{name}": text for name, text in settings.items()}
    return pd.DataFrame([{"id": entries.name, **case.cells(), **named}])


def from_table(upload: Upload, offered: Mapping[str, Model]) -> tuple[Entries, list[str]]:
    """The entries of a saved case, or of any table of one case; and notes on it."""
    frame, notes = upload.frame, list(upload.notes)
    if len(frame) > 1:
        raise InputError(
            f"{upload.name} has {len(frame):,} rows, and this screen holds one case. Open it under "
            "“Many cases”."
        )

    def setting(name: str) -> str:
        header = find_column(frame, f"limen_{name}")
        return "" if header is None else text_of(frame[header].iloc[0])

    checksums = re.findall(r"sha256:(\w+)", setting("checksums"))
    models = _saved_models(setting("models"), checksums, offered, notes) or [
        model for model in offered.values() if model.reads(frame)
    ]
    if not models:
        raise InputError(f"No column of {upload.name} is a trait of a model that is open.")
    texts = {name: setting(name).removeprefix("“").removesuffix("”") for name in _TEXTS}
    names = (text_of(cells.iloc[0]) for header, cells in frame.items() if names_rows(str(header)))
    texts["name"] = texts["name"] or next(names, "")
    prior = priors.entries_for(setting("prior"), models) if setting("prior") else {}
    scores = _scores(frame, models, _labels(offered.values()), notes)
    found = {"models": [model.key for model in models], "scores": scores}
    return msgspec.convert(found | texts | prior, Entries), notes


def matching_level(field: Field, text: str) -> Score | None:
    """The level of a covariate that a text means, as ``F`` does ``Female``."""
    key = fold(text)
    near = [c for c in field.codes if fold(c).startswith(key) or key.startswith(fold(c))]
    near = [code for code in near if fold(code) == key] or (near if key.isalpha() else [])
    return (near[0], near[0]) if len(near) == 1 else None


def _saved_models(
    names: str, checksums: Sequence[str], offered: Mapping[str, Model], notes: list[str]
) -> list[Model]:
    """A ready model is known by its name, and any other by its checksum."""
    models, listed = [], names.split(",")
    for name, checksum in zip(listed + [""] * len(checksums), checksums, strict=False):
        same = (model for model in offered.values() if model.fit.checksum == checksum)
        if (model := next(same, offered.get(name))) is None:
            raise InputError(
                f"This case was scored under {names}. Open that saved model first, and then the "
                "case."
            )
        if model.fit.checksum != checksum:
            notes.append(
                f"The model {model.title} has changed since this case was saved, so the estimate "
                "may differ."
            )
        models.append(model)
    return models


def _labels(models: Iterable[Model]) -> set[str]:
    """The levels of these models' covariates, folded."""
    covariates = (own for model in models for own in model.fit.model.covariates.values())
    return {fold(text_of(value)) for values, _ in covariates for value in values}


def _scores(
    frame: pd.DataFrame, models: Sequence[Model], labels: set[str], notes: list[str]
) -> dict[str, Score]:
    """A level may be any of the ``labels``, but no other word that begins like it."""
    sheet, read = Sheet.of(models), set()
    scores: dict[str, Score] = {}
    for field in sheet.covariates:
        read.add(header := find_column(frame, field.column))
        if header is not None and not is_blank(frame[header])[0]:
            text = text_of(frame[header].iloc[0])
            level = matching_level(field, text) if fold(text) in labels else None
            if (score := level if field.codes else text) is None:
                raise InputError(
                    f"Column {header!r} has {text!r}. Write {' or '.join(field.codes)}, or leave "
                    "it blank."
                )
            scores[field.column] = score
    for row in sheet.rows:
        columns = trait_columns(frame, row.trait.column)
        for mark, series in zip(SIDES if len(columns) == 2 else [""], columns, strict=False):
            read.add(series.name)
            if score := _score(row, series):
                scores[row.trait.column + mark] = score
    others = [str(h) for h in frame.columns if h not in read and not is_blank(frame[h])[0]]
    if unused := [h for h in others if not (h.startswith("limen_") or names_rows(h))]:
        notes.append(f"{wording.count(len(unused), 'column')} not used: {listing(unused)}.")
    return scores


def _score(row: Row, series: pd.Series) -> Score | None:
    if (stages := row.trait.stages) is None:
        return text_of(numbers(series, row.model.fit.model.missing)[0]) or None
    text = fold(text_of(series.iloc[0]))
    if exact := [code for code in row.fields[0].codes if fold(code) == text]:
        return exact[0], exact[0]
    (first,), (last,) = stages.intervals(series)
    codes = [code for stage in stages.codes[first : last + 1] for code in stage]
    spans = ((a, b) for k, a in enumerate(codes) for b in codes[k:])
    if written := [span for span in spans if fold(" to ".join(span)) == text.removeprefix("from ")]:
        return written[0]
    return None if last - first == len(stages) - 1 else (codes[0], codes[-1])
