"""How many cores, how much time and how much of the terminal one fit may use."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

# These are kept for each thread, since a Dask worker may be a thread of the user's own process.
_share: ContextVar[int | None] = ContextVar("share", default=None)
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@contextmanager
def as_worker(cores: int = 1) -> Iterator[None]:
    """Make fits inside the block use no more than `cores` and show no progress bar."""
    token = _share.set(cores)
    try:
        yield
    finally:
        _share.reset(token)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Raise TimeoutError if the block takes longer than this.

    Stan is stopped at once. Work in Python cannot be, and is judged when it ends.
    """
    token = _deadline.set(None if seconds is None else time.monotonic() + seconds)
    try:
        yield
        if seconds_left() == 0:
            raise TimeoutError
    finally:
        _deadline.reset(token)


def seconds_left() -> float | None:
    """Return what remains of the time limit, if there is one."""
    deadline = _deadline.get()
    return None if deadline is None else max(deadline - time.monotonic(), 0)


def usable_cores(wanted: int | None = None) -> int:
    """Return how many processes to run at once: `wanted`, or by default one for each core."""
    if share := _share.get():
        return min(wanted or share, share)
    return wanted or _machine_cores()


def shows_progress(wanted: bool | None = None) -> bool:
    """Return whether to draw a progress bar: by default, on a terminal and in Jupyter."""
    if _share.get():
        return False
    if sys.stderr is None:  # as under pythonw.exe
        return False
    return (sys.stderr.isatty() or "ipykernel" in sys.modules) if wanted is None else wanted


@cache
def _machine_cores() -> int:
    from loky import cpu_count  # heeds affinity and a container's quota, unlike os.cpu_count

    return int(cpu_count())
