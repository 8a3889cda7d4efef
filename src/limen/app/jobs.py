"""Long work, each in a process of its own, so that it holds up no tab and can be ended."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Thread
from typing import Any, Literal, TypeAlias

from loky import wrap_non_picklable_objects

from limen.app import wording
from limen.engine import recorded_warnings
from limen.errors import LimenError

Progress: TypeAlias = Callable[[str, float], object]


@dataclass(frozen=True)
class Outcome:
    """What a job made: values for its template, files to download, and limen's warnings."""

    values: dict[str, Any]
    files: dict[str, bytes]
    notes: list[str] = field(default_factory=list)


Work: TypeAlias = Callable[[Progress], Outcome]


class Job:
    """Work that starts at once."""

    def __init__(self, work: Work) -> None:
        self.state: Literal["running", "done", "failed", "cancelled"] = "running"
        self.step, self.share, self.error = "Starting", 0.0, ""
        self.outcome, self.started = Outcome({}, {}), time.monotonic()
        # Spawning is the one way that Windows has, and the safe one beside threads.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_run, args=[theirs])
        self._process.start()
        theirs.close()
        Thread(target=self._follow, args=[work], daemon=True).start()

    def cancel(self) -> None:
        """End the process. The engine's own guard then ends any Stan that it had started."""
        if self.state == "running":
            self.state = "cancelled"
            self._process.kill()

    def _follow(self, work: Work) -> None:
        last: Outcome | str = wording.FAILED
        try:
            with self._pipe, suppress(EOFError, OSError):  # those of a process that has died
                self._pipe.send(wrap_non_picklable_objects(work, keep_wrapper=False))
                while isinstance(message := self._pipe.recv(), tuple):
                    self.step, self.share = message
                last = message
        finally:
            if self.state == "running" and isinstance(last, Outcome):
                self.outcome, self.state = last, "done"
            elif self.state == "running":
                self.error, self.state = str(last), "failed"
            self._process.join()


def _run(pipe: Any) -> None:
    """In the job's process: send each step, and then an outcome or the message of an error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the app, which ends its jobs
    Thread(target=_exit_with_parent, daemon=True).start()
    work = pipe.recv()
    try:
        with recorded_warnings() as given:
            outcome = work(lambda step, share: pipe.send((step, share)))
    except LimenError as error:
        pipe.send(wording.plain(error))
    else:
        outcome.notes.extend(dict.fromkeys(map(wording.plain, given)))
        pipe.send(outcome)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
