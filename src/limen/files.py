"""Writing files so that none is left half written, or holds what its name does not say."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from limen.errors import InputError, LimenError

PathLike = str | os.PathLike[str]

UNFINISHED = ".limen-*.part"
"""The pattern of temporary names. One is left behind only when its writer is killed."""

_HELD = "another program, such as Excel, has it open, or it is protected"


@dataclass(frozen=True)
class FileType:
    """A kind of content, and the endings of the names that it may be written under."""

    content: str
    endings: tuple[str, ...]


TABLE_FILE = FileType("tables", (".csv",))
FIT_FILE = FileType("fits", (".nc",))
REPORT_FILE = FileType("reports", (".html", ".htm"))
PLOT_FILE = FileType("plots", (".png", ".pdf", ".svg"))


def as_path(path: PathLike) -> Path:
    """Return a user's path with ``~`` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
    if "\0" in str(path):
        raise InputError(f"{str(path)!r} is not a path: it holds a null character.")
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise InputError(f"Cannot find the home folder that {path} begins with.") from error


def check_writable(path: PathLike, *types: FileType) -> Path:
    """Return the file that `path` stands for, or raise InputError if it cannot be written.

    If any `types` are given, its name must be that of one of them.
    """
    target = _check_place(path, types)
    check_not_held(target)
    return target


def check_not_held(path: Path) -> None:
    """Raise InputError if a program has locked the file, as on Windows most do by opening it."""
    if path.is_file() and os.access(path, os.W_OK):
        try:
            path.open("rb+").close()
        except PermissionError as error:
            raise InputError(f"Cannot write {path}: {_HELD}. Close it and try again.") from error


def free_name(path: Path) -> Path:
    """Return `path`, or if that is taken the first of ``name-2``, ``name-3``, ... that is not."""
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not (name.exists() or name.is_symlink()))


def _check_place(path: PathLike, types: tuple[FileType, ...]) -> Path:
    try:
        # Following links replaces the file that one points to, and keeps the link.
        target = as_path(path).resolve()
        is_folder = target.is_dir()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    if is_folder:
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file. Choose another name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it.")
    if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
    if types:
        _check_ending(path, target, types)
    return target


def _check_ending(path: PathLike, target: Path, types: tuple[FileType, ...]) -> None:
    ending = Path(path).suffix.lower()
    if not any(ending in one.endings for one in types):
        written = ", ".join(f"{one.content} as {' or '.join(one.endings)}" for one in types)
        raise InputError(f"Cannot write {path}: limen writes {written}. Change the name's ending.")
    if target.suffix.lower() != ending:
        raise InputError(
            f"Cannot write {path}: it is a link to {target}, which is another kind of file. "
            "Choose another name."
        )


@contextmanager
def atomic_path(path: PathLike, *types: FileType) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    The temporary name does not end as `path` does, so tell the writer which format to use.
    Give the `types` of the content whenever the user chose the name. If another program
    holds `path`, the content is kept under a name that the error gives.
    """
    target = _check_place(path, types)
    temporary = target.with_name(UNFINISHED.replace("*", secrets.token_hex(8)))
    try:
        # A private file stays private when it is replaced.
        temporary.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        _replace(target, temporary)
    except OSError as error:
        reason = error.strerror or error
        raise LimenError(f"Cannot write {path}: {reason}. Any earlier file is whole.") from error
    finally:
        temporary.unlink(missing_ok=True)


def _replace(target: Path, temporary: Path) -> None:
    try:
        temporary.replace(target)
    except PermissionError as error:
        kept = temporary.rename(free_name(target))
        raise LimenError(
            f"Cannot replace {target}: {_HELD}. It is unchanged, and the new content is in "
            f"{kept.name}, beside it."
        ) from error
