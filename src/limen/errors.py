"""What limen raises and warns of."""

import inspect
import warnings
from dataclasses import dataclass
from pathlib import Path


class LimenError(Exception):
    """A failure that limen can explain in one message."""


@dataclass(frozen=True)
class StageQuestion:
    """What the user must settle about one trait, with ``stages=`` or ``missing=``.

    Attributes
    ----------
    trait
        Its name.
    codes
        The codes to be placed, in a likely order that only the user can confirm.
    doubtful
        Those among them that may be no stage, such as a code for "not scored".
    """

    trait: str
    codes: tuple[str, ...]
    doubtful: tuple[str, ...] = ()


class InputError(LimenError, ValueError):
    """A fault in the user's data or arguments. The message says where it is and what to do.

    If a trait's codes are in doubt, ``question`` holds the facts, for a program that can ask.
    """

    def __init__(self, message: object = "", question: StageQuestion | None = None) -> None:
        super().__init__(message)
        self.question = question


class StanError(LimenError, RuntimeError):
    """CmdStan could not be installed, or a program did not compile or run."""


class ConvergenceWarning(UserWarning):
    """A fit failed its diagnostics, or something was computed from one that did."""


class DataWarning(UserWarning):
    """The data could be used, but the user should know something about them."""


def note(message: str, category: type[Warning] = DataWarning) -> None:
    """Give a warning at the user's own line: the nearest one that is not limen's."""
    package, frame, level = str(Path(__file__).parent), inspect.currentframe(), 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
