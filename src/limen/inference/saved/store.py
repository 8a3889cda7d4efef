"""Writing and reading a saved fit: arrays and one JSON string, and no code."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

import limen
from limen.errors import InputError
from limen.files import FIT_FILE, PathLike, as_path, atomic_path
from limen.inference.arrays import Arrays
from limen.inference.saved import schema
from limen.inference.saved.migrations import FORMAT_VERSION, MIGRATIONS
from limen.inference.saved.netcdf import HDF5_SIGNATURE, read_arrays, to_netcdf
from limen.inference.saved.schema import recast, to_plain

#: Names the fit's method at the root of the file, and of what ArviZ is given.
METHOD_ATTRIBUTE = "limen_method"


@dataclass(frozen=True)
class Saved:
    """The contents of a file, in the current format."""

    spec: Any  # one of the records of `schema.KINDS`
    arrays: Arrays

    @property
    def kind(self) -> str:
        """The kind of model."""
        return next(name for name, kind in schema.KINDS.items() if isinstance(self.spec, kind))


def write_fit(path: PathLike, saved: Saved, method: str) -> None:
    """Save a fit, leaving any earlier file whole if that fails."""
    attributes = {
        "limen_format": FORMAT_VERSION,
        "limen_version": limen.__version__,
        "limen_kind": saved.kind,
        METHOD_ATTRIBUTE: method,
        # Checked against the schema now, so that no file is written that could not be opened.
        "limen_spec": json.dumps(to_plain(recast(saved.spec, type(saved.spec)))),
    }
    content = to_netcdf(attributes, saved.arrays)
    with atomic_path(path, FIT_FILE) as temporary:
        temporary.write_bytes(content)


def read_fit(path: PathLike) -> Saved:
    """Read a saved fit of any format, or raise InputError saying why the file is not one."""
    import h5py

    try:
        content = as_path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if not content.startswith(HDF5_SIGNATURE):
        raise _foreign(path)
    try:
        with h5py.File(io.BytesIO(content)) as file:
            version, kind = _check_header(path, file.attrs)
            arrays, spec = read_arrays(file), json.loads(file.attrs["limen_spec"])
        for older in range(version, FORMAT_VERSION):
            arrays = MIGRATIONS[older](kind, spec, arrays)
        return Saved(msgspec.convert(spec, schema.KINDS[kind]), arrays)
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError, AttributeError) as error:
        raise damaged(path) from error


def damaged(path: PathLike) -> InputError:
    """Return the error for a saved fit that cannot be understood."""
    return InputError(f"{path} is damaged or incomplete. Copy it again, or fit the model again.")


def _check_header(path: PathLike, attributes: Mapping[str, Any]) -> tuple[int, str]:
    """Return the file's format and kind, if this version of limen knows them."""
    if "limen_format" not in attributes:
        raise _foreign(path)
    version, kind = int(attributes["limen_format"]), attributes["limen_kind"]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} was saved by limen {attributes['limen_version']}, in a format that "
            f"limen {limen.__version__} cannot read. Upgrade limen."
        )
    if kind not in schema.KINDS:
        raise InputError(f"{path} holds a model of the unknown kind {kind!r}. Upgrade limen.")
    return version, kind


def _foreign(path: PathLike) -> InputError:
    return InputError(f"{path} is not a saved limen fit. Those are written by fit.save or -o.")
