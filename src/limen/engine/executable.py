"""A compiled program as cmdstanpy's model, whose processes limen starts itself.

cmdstanpy composes each command and checks its output. Its own way of starting one does not do on
Windows: it asks for a CmdStan installation even when it has the executable, opens a console window
if Python has none, and passes whole paths, which CmdStan reads in the system's code page.
"""

import os
from pathlib import Path
from typing import Any, ClassVar

from cmdstanpy import CmdStanModel
from cmdstanpy.stanfit import RunSet

from limen.engine.processes import Workspace


class Executable(CmdStanModel):
    """A program whose files are all in one workspace."""

    _infos: ClassVar[dict[str, dict[str, str]]] = {}

    def __init__(self, path: Path, work: Workspace) -> None:
        self._name, self._exe_file, self._stan_file = "model", str(path), None
        self._fixed_param = False
        self._work = work
        if self._exe_file not in self._infos:
            printed = work.run([path, "info"], "Stan could not start")
            pairs = (line.partition(" = ") for line in printed.splitlines())
            self._infos[self._exe_file] = {name: value for name, _, value in pairs}

    def exe_info(self) -> dict[str, str]:
        """Return how the program was built."""
        return self._infos[self._exe_file]

    def _run_cmdstan(self, runset: RunSet, idx: int, *_: Any, **__: Any) -> None:
        # From here every path is plain ASCII, and still names the workspace for guard.clear.
        parent = self._work.folder.parent
        program, *arguments = runset.cmd(idx)
        relative = [word.replace(f"={parent}{os.sep}", "=", 1) for word in arguments]
        status, printed = self._work.call([program, *relative], cwd=parent)
        Path(runset.stdout_files[idx]).write_text(printed, errors="replace")
        runset._set_retcode(idx, status)
