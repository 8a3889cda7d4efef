"""How far the running chains have got, from the files that they are writing."""

import time
from contextlib import suppress
from pathlib import Path

# A forecast waits for so many seconds, and leapfrog steps.
_SECONDS, _STEPS = 3, 50
# Within so many iterations the step size is still far off, so this many steps are assumed at most.
_UNSETTLED, _USUAL_STEPS = 100, 31
_STEPS_COLUMN = 4  # n_leapfrog__


class Progress:
    """The iterations and the leapfrog steps of some chains, each with a folder of its own."""

    def __init__(self, folders: list[Path], length: int) -> None:
        self._folders, self._length, self._began = folders, length, time.monotonic()
        self._offsets, self._rows, self._steps = ([0] * len(folders) for _ in range(3))

    def count(self, finished: list[int]) -> int:
        """Read what has been written since the last look, and return the iterations so far."""
        for chain in range(len(self._folders)):
            if chain in finished:
                self._rows[chain] = self._length
            else:
                with suppress(OSError):  # the file is removed when its chain ends
                    self._read(chain)
        return sum(self._rows)

    def _read(self, chain: int) -> None:
        for path in self._folders[chain].glob("*.csv"):
            with path.open("rb") as file:
                file.seek(self._offsets[chain])
                for line in file.read().split(b"\n")[:-1]:  # the last is still being written
                    self._offsets[chain] += len(line) + 1
                    if not line.startswith((b"#", b"lp__")):
                        self._rows[chain] += 1
                        self._steps[chain] += int(line.split(b",", 5)[_STEPS_COLUMN])

    def forecast(self, finished: list[int]) -> float | None:
        """The seconds that the whole run will take, or None if it is too soon to tell."""
        if (elapsed := time.monotonic() - self._began) < _SECONDS:
            return None
        done, steps = self.count(finished), sum(self._steps)
        if steps < _STEPS and done < _UNSETTLED:
            return None
        excess = max(steps / done / _USUAL_STEPS, 1) if done < _UNSETTLED else 1
        return elapsed * len(self._folders) * self._length / done / excess
