"""From jobs to fits: each one's rows, seed, file name and key."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array

import limen
from limen.batch.jobs import Job
from limen.engine import source_digest
from limen.errors import InputError, note
from limen.inference import Sampler
from limen.numerics import Ints
from limen.resources import DATA, STAN, source_bytes
from limen.tables import NUMBER, is_blank, name_rows, text_of, tidy

_NAME_LENGTH = 80


@dataclass(frozen=True)
class PlannedFit:
    """One group of one job."""

    job: Job
    group: tuple[str, ...]  # a value for each of the job's `by` columns
    rows: Ints  # positions in the job's table
    key: str  # differs whenever the result could

    @property
    def seed(self) -> int:
        """The job's seed, mixed with the group if there is one."""
        return int(_digest([self.job.seed, self.group])[:8], 16) if self.group else self.job.seed

    @property
    def label(self) -> str:
        """The job and group, for messages."""
        return f"{self.job.name} ({', '.join(self.group)})" if self.group else self.job.name

    @property
    def file(self) -> str:
        """A name that is safe on any file system. Its hash tells ``A`` from ``a``."""
        names = [self.job.name, *self.group]
        plain = (unicodedata.normalize("NFKD", name).encode("ascii", "ignore") for name in names)
        words = re.findall(r"[A-Za-z0-9]+", b" ".join(plain).decode())
        return f"{'-'.join(words)[:_NAME_LENGTH] or 'fit'}-{_digest(names)[:12]}.nc"


def plan_fits(job: Job) -> Iterator[PlannedFit]:
    """Yield a job's fits, in an order that does not depend on the order of its rows."""
    columns = [series for _, series in job.table.items()]
    cells = np.column_stack([_hash_cells(series) for series in columns])  # (row, column)
    # A categorical's order says which stage is first and which level is the baseline.
    layout = [
        (s.name, s.dtype.categories, s.dtype.ordered) if s.dtype == "category" else s.name
        for s in columns
    ]
    arguments = job.arguments | {"sampler": _as_it_affects_draws(job.arguments["sampler"])}
    specification = _digest([job.model, code_digest(job.model), arguments, job.seed, layout])
    for group, rows in _groups(job):
        data = hashlib.sha256(cells[rows].tobytes()).hexdigest()
        yield PlannedFit(job, group, rows, _digest([specification, group, data]))


@cache
def code_digest(model: str) -> str:
    """Return a hash of limen's Python, and of the Stan program of a kind of model."""
    package = Path(limen.__file__).parent
    digest = hashlib.sha256(source_digest(STAN / f"{model}.stan").encode())
    for file in sorted(package.rglob("*.py"), key=Path.as_posix):  # Windows would ignore case
        if not file.is_relative_to(DATA):  # which is inside the package only once it is installed
            digest.update(source_bytes(file))
    return _digest([limen.__version__, digest.hexdigest()])


def group_value(cell: object) -> str:
    """Return a group's value as text. Text is not read as a number: site 007 is not site 7."""
    return tidy(cell) if isinstance(cell, str) else text_of(cell)


def _groups(job: Job) -> list[tuple[tuple[str, ...], Ints]]:
    if job.by.columns.empty:
        return [((), np.arange(len(job.table)))]
    labels, blank = {}, np.zeros(len(job.by), dtype=bool)
    for place, (_, series) in enumerate(job.by.items()):
        blank |= is_blank(series, job.arguments["missing"])
        places, values = pd.factorize(series, use_na_sentinel=False)
        labels[place] = np.array([group_value(value) for value in values], dtype=object)[places]
    frame, by = pd.DataFrame(labels)[~blank], " or ".join(map(str, job.by.columns))
    if blank.all():
        raise InputError(f"Job {job.name!r}: {by} is blank in every row, so there are no groups.")
    if blank.any():
        note(f"Job {job.name!r} leaves out {name_rows(job.by, blank)}, where {by} is blank.")
    groups = [(group, part.index.to_numpy()) for group, part in frame.groupby(list(labels))]
    return sorted(groups, key=lambda item: [_sort_key(value) for value in item[0]])


def _sort_key(value: str) -> tuple[float, str]:
    return float(value) if NUMBER.fullmatch(value) else np.inf, value


def _hash_cells(series: pd.Series) -> NDArray[np.uint64]:
    """Hash each cell, a number alike whether it is stored as one or as text.

    A label added to one group can turn a whole column to text, and must not refit the others.
    """
    if series.dtype.kind in "iuf":
        return np.asarray(hash_array(series.to_numpy(float, na_value=np.nan)))
    places, texts = pd.factorize(series.astype(str))  # the place of a blank is -1
    numbers = [
        float(text) if len(text) < 16 and NUMBER.fullmatch(text) else np.nan for text in texts
    ]
    as_numbers = hash_array(np.array([*numbers, np.nan]))
    as_texts = hash_array(texts.to_numpy(object))
    hashes = np.append(np.where(np.isnan(numbers), as_texts, as_numbers[:-1]), as_numbers[-1])
    return np.asarray(hashes[places])


def _as_it_affects_draws(sampler: Sampler | None) -> Sampler:
    return replace(sampler or Sampler(), cores=None, progress=None)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(_plain(value)).encode()).hexdigest()


def _plain(value: Any) -> Any:
    """Return nested lists of text that say all that `value` does, the same in every process."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping | pd.Series):
        return [_plain(item) for item in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value))
    if isinstance(value, Collection) and not isinstance(value, str):
        return [_plain(item) for item in value]
    return repr(value.item() if isinstance(value, np.generic) else value)
