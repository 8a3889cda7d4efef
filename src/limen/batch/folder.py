"""The output folder: which fits it holds, and adding to it without ever losing one.

A fit is finished when its file has the checksum that its record, in the hidden folder, gives.
The record is written first, so a file that exists is never fitted again for want of one.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from limen.batch.plan import PlannedFit
from limen.batch.worker import Outcome
from limen.errors import InputError, LimenError, note
from limen.files import UNFINISHED, PathLike, as_path, atomic_path, check_not_held, check_writable

STATUS, SUMMARY = "status.csv", "summary.csv"
_RECORDS = ".limen"
# The suffix is not ".old", which people give to backups of their own.
_SET_ASIDE = ".limen-old"
_HEADER = re.compile(rb"job,group,.*?,r_hat,(status|ess_bulk,ess_tail,divergences)\r?\n", re.DOTALL)


@dataclass(frozen=True)
class Folder:
    """An output folder that this process alone is writing to."""

    path: Path

    def finished(self, fit: PlannedFit) -> Outcome | None:
        """Return a fit's outcome if its file is whole and up to date, and else set that aside."""
        file = self.path / fit.file
        if not file.is_symlink() and not file.exists():
            return None
        try:
            record = json.loads(self._record(fit).read_bytes())
            if record["key"] == fit.key:
                if record["sha256"] == _checksum(file.read_bytes()):
                    return Outcome(**record["outcome"])
                note(f"{file} is damaged or was changed, so {fit.label} is fitted again.")
        except (OSError, ValueError, LookupError, TypeError):
            note(f"The record of {file} is lost or damaged, so {fit.label} is fitted again.")
        # Should this run be cut short, nothing out of date may be left under a current name.
        for name in (STATUS, SUMMARY, fit.file):
            if (old := self.path / name).is_symlink() or old.exists():
                _set_aside(old)
        return None

    def store(self, fit: PlannedFit, outcome: Outcome, content: bytes) -> None:
        """Write a finished fit."""
        record = {"key": fit.key, "sha256": _checksum(content), "outcome": asdict(outcome)}
        self._record(fit).unlink(missing_ok=True)
        with atomic_path(self._record(fit)) as temporary:
            temporary.write_text(json.dumps(record))
        with atomic_path(self.path / fit.file) as temporary:
            temporary.write_bytes(content)

    def _record(self, fit: PlannedFit) -> Path:
        return (self.path / _RECORDS / fit.file).with_suffix(".json")


@contextmanager
def open_folder(output: PathLike) -> Iterator[Folder]:
    """Create the folder if need be, and keep other batches out of it."""
    path = as_path(output)
    lock = FileLock(path / _RECORDS / "lock", blocking=False)
    try:
        for name in (STATUS, SUMMARY, _RECORDS):
            check_not_held(path / name)
            _check_is_ours(path / name)
        (path / _RECORDS).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise LimenError(
            f"Another batch is writing to {path}. Wait until it ends, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot use {path} as the output folder: {error.strerror}.") from error
    try:
        check_writable(path / STATUS)
        check_writable(path / SUMMARY)
        for leftover in [*path.glob(UNFINISHED), *(path / _RECORDS).glob(UNFINISHED)]:
            leftover.unlink()
        yield Folder(path)
    finally:
        lock.release()


def _set_aside(path: Path) -> None:
    try:
        path.replace(path.with_name(path.name + _SET_ASIDE))
    except OSError as error:
        raise LimenError(
            f"{path} is out of date, and cannot be renamed: {error.strerror}. If another program "
            "has it open, close it there and run the batch again. Finished fits are kept."
        ) from error


def _check_is_ours(path: Path) -> None:
    """Refuse to replace a user's own file, or to follow a link out of the folder."""
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(2**14)
    if path.is_symlink() or (start and not _HEADER.match(start)):
        raise InputError(
            f"{path} is not as limen wrote it, and would be overwritten. "
            "Move it, or choose another output folder."
        )


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
