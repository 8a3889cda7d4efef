"""Cleaning up after a Python process that was killed: python guard.py PREFIX.

A killed process can run no handler, so this script runs beside it and reads a pipe from it. The
pipe closes however that process ends, on every platform. The script then ends the children that
are still running and removes the scratch folders, whose paths begin with PREFIX.
"""

import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path


def kill_tree(pid: int, started_by: float | None = None) -> None:
    """Kill a process and its descendants. One that began after `started_by` only reuses the id."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if started_by is None or process.create_time() <= started_by:
            process.suspend()  # so that it starts no more children
            for child in process.children():
                kill_tree(child.pid)
            process.kill()


def clear(folder: Path) -> None:
    """Remove a scratch folder, and kill the chains that have files in it."""
    import psutil

    names = [folder.name, *(inner.name for inner in folder.glob("limen-*"))]  # a pool's workers'
    arguments = tuple(f"file={name}" for name in names)
    # The folder goes first, so that a chain that is only now starting fails for want of its data.
    shutil.rmtree(folder, ignore_errors=True)
    # Other threads and processes start the chains, so they are recognised by their arguments.
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # Windows has processes that cannot be looked into
            if any(word.startswith(arguments) for word in process.cmdline()):
                process.kill()


def _guard(prefix: Path) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a job scheduler sends it to every process
    children = [line.split() for line in sys.stdin]
    # Windows cannot remove a file until the process that held it has gone, hence the repeats.
    for _ in range(10):
        if not (folders := list(prefix.parent.glob(f"{prefix.name}*"))):
            return
        for pid, created in children:
            kill_tree(int(pid), float(created))
        for folder in folders:
            clear(folder)
        time.sleep(0.5)


if __name__ == "__main__":
    _guard(Path(sys.argv[1]))
