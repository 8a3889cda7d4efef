"""One run of CmdStan's sampler through cmdstanpy, and its output as arrays.

Each chain is a call of ``CmdStanModel.sample``. Within one call, cmdstanpy goes on to the queued
chains after a failure or an interrupt, and applies a timeout to each chain separately.
"""

import re
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import stanio

from limen.engine.cores import seconds_left
from limen.engine.guard import clear
from limen.engine.processes import process_error, scratch_parent, workspace
from limen.engine.progress import Progress
from limen.engine.warning_capture import SharedContext
from limen.errors import StanError
from limen.numerics import Floats

if TYPE_CHECKING:
    from cmdstanpy import CmdStanModel

_SHORT_FIGURES = 9  # enough for a parameter, and quicker to write and read
_EXACT_FIGURES = 17  # every digit of a double, and so of an integer
_POLL_SECONDS = 0.1  # between looks at the time limit and the progress
_LONG_SECONDS = 60


@dataclass(frozen=True)
class Settings:
    """What NUTS is told in one run."""

    warmup: int
    draws: int
    target_accept: float
    max_depth: int
    metric: str  # "unit_e" adapts the step size only; "diag_e" the scales too

    @property
    def iterations(self) -> int:
        """The length of one chain."""
        return self.warmup + self.draws


def run_chains(
    executable: Path,
    data: Mapping[str, Any],
    starts: Sequence[Mapping[str, Any]],
    settings: Settings,
    *,
    keep: Collection[str] | None,
    seed: int,
    cores: int,
    progress: bool,
    if_long: Callable[[float], None] | None = None,
) -> dict[str, Floats]:
    """Run a chain from each start, and return variables shaped (chain, draw, ...).

    They are the sampler's own (``lp__`` and so on) and those in `keep`, or all if that is None.
    All may include integers, so then they are not rounded. If the run will be long, `if_long` is
    soon called once with its expected seconds.
    """
    from tqdm import tqdm

    from limen.engine.executable import Executable

    total = len(starts) * settings.iterations
    with (
        _quiet_cmdstanpy,
        workspace() as work,
        # Even a disabled bar makes a semaphore, which a killed worker would leak.
        tqdm(desc="Sampling", total=total, leave=False) if progress else nullcontext() as bar,
        ThreadPoolExecutor(cores) as threads,
    ):
        model, data_file = (
            Executable(executable, work),
            _write_json(work.folder / "data.json", data),
        )

        def run(chain: int) -> dict[str, Floats]:
            start_file = _write_json(work.folder / f"start-{chain}.json", starts[chain])
            folder = work.folder / str(chain)
            figures = _figures(keep)
            output = _sample(model, data_file, start_file, settings, seed, chain, folder, figures)
            variables = read_draws(output, keep, settings.draws, settings.warmup)
            if any(np.isnan(values).any() for values in variables.values()):
                _check_generated_quantities(_printed(folder))
            shutil.rmtree(folder, ignore_errors=True)  # latent values can take hundreds of MB
            return variables

        queued = list(range(len(starts)))
        running: dict[Future[dict[str, Floats]], int] = {}
        results, watch = {}, Progress([work.folder / str(i) for i in queued], settings.iterations)
        try:
            while queued or running:
                while queued and len(running) < cores:
                    running[threads.submit(run, queued[0])] = queued[0]
                    del queued[0]
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    results[running.pop(future)] = future.result()
                if seconds_left() == 0:
                    raise TimeoutError
                if bar is not None:
                    bar.update(watch.count(list(results)) - bar.n)
                if if_long and (expected := watch.forecast(list(results))):
                    if expected > _LONG_SECONDS:
                        if_long(expected)
                    if_long = None
        except BaseException:
            clear(work.folder)
            raise
    return {name: np.stack([results[i][name] for i in sorted(results)]) for name in results[0]}


def read_draws(
    path: Path, keep: Collection[str] | None, draws: int, warmup: int = 0
) -> dict[str, Floats]:
    """Read variables shaped (draw, ...) from a CmdStan CSV.

    cmdstanpy's reader converts every column. This one stops at the last that is wanted, since
    thousands of latent values may follow it.
    """
    with path.open() as file:
        lines = (line for line in file if line[0] != "#" and line[-1] == "\n")
        names = next(lines, "").rstrip().split(",")
        bases = [name.partition(".")[0] for name in names]
        columns = [
            column
            for column, base in enumerate(bases)
            if keep is None or base in keep or base.endswith("__")
        ]
        width = max(columns, default=0) + 1
        heads = [line[: width * (_figures(keep) + 8)] for line in lines]  # -1.e-308,
    del heads[:warmup]
    if len(heads) != draws:
        raise _disk_full(f"Stan wrote {len(heads)} of {draws} draws")
    values = np.loadtxt(heads, delimiter=",", usecols=columns, ndmin=2)
    layout = stanio.parse_header(",".join(names[column] for column in columns))
    return {name: variable.extract_reshape(values) for name, variable in layout.items()}


def _figures(keep: Collection[str] | None) -> int:
    return _EXACT_FIGURES if keep is None else _SHORT_FIGURES


def _check_generated_quantities(printed: str) -> None:
    """Raise StanError for an exception there, after which Stan writes NaN and carries on.

    The other exceptions that it prints are harmless: they reject a start or a proposal.
    """
    after_warmup = printed.partition("(Sampling)")[2]
    if found := re.findall(r"(?m)(?<!following issue:\n)^Exception: (.*)", after_warmup):
        raise StanError(
            f"The generated quantities failed in {len(found):,} of a chain's draws. "
            f"Stan's first message: {found[0]}"
        )


def _printed(folder: Path) -> str:
    """Return what a chain wrote to its standard output and error."""
    return "".join(file.read_text(errors="replace") for file in folder.glob("*.txt"))


@SharedContext
def _quiet_cmdstanpy() -> AbstractContextManager[Any]:
    from cmdstanpy import disable_logging

    return disable_logging()


def _sample(
    model: "CmdStanModel",
    data_file: str,
    start_file: str,
    settings: Settings,
    seed: int,
    chain: int,
    folder: Path,
    figures: int,
) -> Path:
    """Run one chain in a folder of its own, and return the path of its draws."""
    try:
        fit = model.sample(
            data_file,
            chains=1,
            chain_ids=[chain + 1],
            seed=seed,
            inits=start_file,
            iter_warmup=settings.warmup,
            save_warmup=True,  # so that the file shows its progress
            iter_sampling=settings.draws,
            max_treedepth=settings.max_depth,
            metric=settings.metric,
            adapt_delta=settings.target_accept,
            output_dir=folder,
            sig_figs=figures,
            refresh=settings.iterations,
            show_progress=False,  # its bars write to standard output, where the results go
        )
    except RuntimeError as error:
        # cmdstanpy quotes only the lines that begin with "Error" or "Exception".
        printed = _printed(folder)
        status = re.search(r"retcodes=\[(?!-1\])(-?\d+)", str(error))  # -1 stands for unknown
        if not status or "iostream error" in printed:
            raise _disk_full("Stan could not start, or could not write its output") from error
        after_settings = re.split(r"(?m)^num_threads = .*", printed)[-1]
        raise process_error("Stan stopped", int(status[1]), after_settings) from error
    except (ValueError, OSError) as error:
        raise _disk_full("Stan's output is incomplete") from error
    return Path(fit.csv_files[0])


def _write_json(path: Path, values: Mapping[str, Any]) -> str:
    try:
        path.write_text(stanio.json.dump_stan_json(values))
    except OSError as error:
        raise StanError(
            f"Cannot write to {path.parents[1]}: {error.strerror}. Set TMPDIR elsewhere."
        ) from error
    return str(path)


def _disk_full(symptom: str) -> StanError:
    return StanError(f"{symptom}. Is the disk of {scratch_parent()} full? TMPDIR chooses another.")
