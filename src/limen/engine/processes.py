"""Child processes and scratch files that cannot outlive the Python process that made them."""

import atexit
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from limen.engine import guard
from limen.errors import StanError

_LINES_SHOWN = 40
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # a hidden console of the child's own
_WINDOWS_FAULTS = 0xC0000000  # statuses from here up are Windows' counterpart of signals


class _Guard:
    """A running guard.py. One serves all the workspaces of this process in a temporary folder."""

    def __init__(self, parent: Path) -> None:
        self.prefix = f"limen-{os.urandom(6).hex()}-"
        self.process = subprocess.Popen(
            [sys.executable, "-P", guard.__file__, parent / self.prefix],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # These keep Ctrl-C from it, on POSIX and on Windows.
            start_new_session=True,
            creationflags=_NO_WINDOW,
        )
        atexit.register(self.process.__exit__, None, None, None)  # closes the pipe and waits

    def adopt(self, pid: int) -> None:
        import psutil

        assert self.process.stdin
        with suppress(psutil.NoSuchProcess):
            self.process.stdin.write(f"{pid} {psutil.Process(pid).create_time()}\n".encode())


_guards: dict[Path, _Guard] = {}
_lock = threading.Lock()


def _forget_guards() -> None:
    """Close a forked child's copy of each pipe, which would hide the death of its parent."""
    global _lock
    _lock = threading.Lock()
    while _guards:
        _guards.popitem()[1].process.__exit__(None, None, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_guards)


@dataclass(frozen=True)
class Workspace:
    """A scratch folder, in which commands can be run."""

    folder: Path
    _guard: _Guard

    def run(
        self,
        command: Sequence[str | Path],
        failure: str,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> str:
        """Return what a command prints. If it fails, raise StanError beginning with `failure`."""
        try:
            status, printed = self.call(command, cwd=cwd, env=env)
        except OSError as error:
            raise StanError(f"{failure}: cannot run {command[0]} ({error.strerror}).") from error
        if status:
            raise process_error(failure, status, printed)
        return printed

    def call(
        self,
        command: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> tuple[int, str]:
        """Return a command's exit status and what it prints."""
        with subprocess.Popen(
            command,
            cwd=cwd or self.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            creationflags=_NO_WINDOW,
        ) as process:
            try:
                self._guard.adopt(process.pid)
                while True:  # on Windows, Ctrl-C is heard only between waits
                    with suppress(subprocess.TimeoutExpired):
                        printed = process.communicate(timeout=0.2)[0]
                        return process.returncode, printed
            except BaseException:
                guard.kill_tree(process.pid)
                process.wait()
                raise


def process_error(failure: str, status: int, printed: str) -> StanError:
    """Describe a failed process by the signal that ended it, or by the last lines it printed."""
    if status < 0:
        return StanError(f"{failure}: {signal.strsignal(-status)}.")
    if status >= _WINDOWS_FAULTS:
        return StanError(f"{failure}: Windows ended it with the code 0x{status:X}.")
    return StanError("\n".join([f"{failure}:", *printed.strip().splitlines()[-_LINES_SHOWN:]]))


def scratch_parent() -> Path:
    """Return the folder in which workspaces are made."""
    folder = Path(tempfile.gettempdir()).resolve()
    # make cannot take a path with a space, a comma or a bracket in it.
    if os.name == "posix" and not re.fullmatch(r"[\w/.-]+", str(folder), re.ASCII):
        return Path("/tmp").resolve()
    return folder


@contextmanager
def workspace(parent: Path | None = None) -> Iterator[Workspace]:
    """Yield a new Workspace, whose folder is removed afterwards."""
    parent = parent or scratch_parent()
    with _lock:
        if parent not in _guards or _guards[parent].process.poll() is not None:
            _guards[parent] = _Guard(parent)
        keeper = _guards[parent]
    folder = Path(tempfile.mkdtemp(prefix=keeper.prefix, dir=parent))
    try:
        yield Workspace(folder, keeper)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
