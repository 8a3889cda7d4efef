"""The models, tables and jobs of a running app. All are in memory, and end with it."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Self

import pandas as pd

import limen
from limen.age import TraitFit, check_age_model
from limen.app import wording
from limen.app.jobs import Job
from limen.app.transfer import read_bytes
from limen.engine import recorded_warnings
from limen.errors import InputError
from limen.tables import trait_columns

LARGEST_UPLOAD = 50_000_000


@dataclass(frozen=True)
class Model:
    """A model that the screens offer."""

    key: str  # a ready model's name, or another's checksum
    name: str  # as `limen age` takes it
    fit: TraitFit
    number: int = 1  # among the open models of that name

    @property
    def is_ready(self) -> bool:
        return self.key == self.name

    @property
    def title(self) -> str:
        title = self.name.capitalize() if self.is_ready else PurePath(self.name).stem
        return title if self.number == 1 else f"{title} ({self.number})"

    def reads(self, frame: pd.DataFrame) -> bool:
        """Whether a table has a column for any of its traits."""
        return any(trait_columns(frame, trait.column) for trait in self.fit.model.traits)


@dataclass(frozen=True)
class Upload:
    """A table, with what its reader had to say."""

    name: str
    frame: pd.DataFrame
    notes: list[str]

    @classmethod
    def read(cls, name: str, data: bytes, options: Mapping[str, str]) -> Self:
        """The ``options`` may give a ``sheet`` and a ``decimal`` mark."""
        sheet, decimal = options.get("sheet") or None, options.get("decimal") or None
        read = partial(limen.read_table, sheet=sheet, decimal=decimal, keep_empty=True)
        with recorded_warnings() as notes:
            frame = read_bytes(read, name, data)
        return cls(name, frame, list(map(wording.plain, notes)))


class Store:
    """Everything that outlasts a request. Tabs share it, and each names its own parts by key."""

    def __init__(self) -> None:
        names = limen.ready_models().sort_values("traits", ascending=False).index
        self.models = {name: Model(name, name, limen.load(name)) for name in names}
        self.tables: dict[str, Upload] = {}
        self.jobs: dict[str, Job] = {}

    def add_model(self, name: str, data: bytes) -> Model:
        """Offer a saved model from now on."""
        fit = read_bytes(limen.load, name, data)
        if not isinstance(fit, limen.TraitFit):
            raise InputError(f"{name} is a saved fit, but not a model of traits and age.")
        numbers = {one.key: one.number for one in list(self.models.values()) if one.name == name}
        number = numbers.get(fit.checksum, len(numbers) + 1)
        model = Model(fit.checksum, name, check_age_model(fit), number)
        self.models[model.key] = model
        return model

    def chosen(self, keys: Sequence[str]) -> list[Model]:
        """The models with these keys."""
        if not keys:
            raise InputError("Choose a model.")
        if not all(key in self.models for key in keys):
            raise InputError("A model of your own is no longer open. Open its file again.")
        return [self.models[key] for key in dict.fromkeys(keys)]

    def add_table(self, upload: Upload) -> str:
        """Keep a table, and return its key."""
        self.tables[key := secrets.token_hex(8)] = upload
        return key

    def table(self, key: str) -> Upload:
        if key not in self.tables:
            raise InputError("The app keeps no table once it has stopped. Choose the file again.")
        return self.tables[key]

    def add_job(self, job: Job) -> str:
        """Keep a job, and return its key."""
        self.jobs[key := secrets.token_hex(8)] = job
        return key

    def job(self, key: str) -> Job:
        if key not in self.jobs:
            raise InputError("The app keeps no result once it has stopped. Start again.")
        return self.jobs[key]

    def close(self) -> None:
        """End whatever is still running."""
        for job in list(self.jobs.values()):
            job.cancel()
