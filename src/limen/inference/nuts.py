"""Sampling a Stan program, and trying harder when the diagnostics fail."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from limen.checks import check_fraction, check_whole, choose_seed
from limen.engine import Settings, compile_program, run_chains, shows_progress, usable_cores
from limen.errors import InputError
from limen.inference.diagnostics import MAX_R_HAT, MIN_ESS, Diagnostics, judge_draws
from limen.inference.estimates import Draws
from limen.inference.names import Name
from limen.numerics import Floats, rounded

# Whitened parameters need only a step size. The low depth bounds the time lost when the
# whitening is poor.
WHITENED = Settings(warmup=150, draws=1000, target_accept=0.8, max_depth=8, metric="unit_e")
_ADAPTED = Settings(warmup=1000, draws=1000, target_accept=0.8, max_depth=10, metric="diag_e")

# CmdStan's names for its statistics, and ArviZ's.
_STATS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
}


@dataclass(frozen=True)
class Sampler:
    """Options of the NUTS sampler.

    limen chooses those left as None, and raises them if a run fails its diagnostics. Those that
    are given are never changed.

    Parameters
    ----------
    chains : int
        How many chains to run.
    draws : int, optional
        Draws kept from each chain: at first 1,000, or 2,000 for a trait model of over 150
        parameters.
    warmup : int, optional
        Iterations of each chain spent on adaptation.
    target_accept : float, optional
        The acceptance rate that the step size is tuned to: 0.7 to 0.85 at first.
    max_depth : int, optional
        A trajectory has at most ``2 ** max_depth`` steps.
    cores : int, optional
        How many chains run at once: one for each core. It does not change the draws.
    progress : bool, optional
        Whether to show a progress bar: by default on a terminal and in Jupyter. False also
        silences the notice of a run that will take over a minute.
    retries : int
        How many more runs may follow one that fails its diagnostics.
    """

    chains: int = 4
    draws: int | None = None
    warmup: int | None = None
    target_accept: float | None = None
    max_depth: int | None = None
    cores: int | None = None
    progress: bool | None = None
    retries: int = 2

    def __post_init__(self) -> None:
        check_whole("chains", self.chains, 1)
        check_whole("retries", self.retries, 0)
        for name in ("draws", "warmup", "max_depth", "cores"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1)
        if self.target_accept is not None:
            check_fraction("target_accept", self.target_accept, 0.95)


@dataclass(frozen=True)
class NutsRun:
    """The draws of the last attempt, and the verdict on them."""

    variables: dict[str, Floats]  # each (chain, draw, ...), as the program declares it
    draws: Draws  # of the reported quantities
    diagnostics: Diagnostics
    seed: int
    settings: Settings


def check_sampler(sampler: object) -> Sampler:
    """Return the user's ``sampler=`` argument, or the default for None."""
    if sampler is None:
        return Sampler()
    if not isinstance(sampler, Sampler):
        raise InputError(f"sampler must be like limen.Sampler(draws=2000), not {sampler!r}.")
    return sampler


def asked_sampler(method: object, sampler: object) -> Sampler | None:
    """The options of NUTS if the user's ``method=`` or ``sampler=`` asks for it, and else None."""
    return None if method is None and sampler is None else check_sampler(sampler)


def run_nuts(
    program: Path,
    data: Mapping[str, Any],
    *,
    start: Callable[[np.random.Generator], Mapping[str, Any]],
    keep: Sequence[str] | None,
    report: Callable[[dict[str, Floats]], Draws],
    sampler: Sampler | None,
    seed: int | None,
    first: Settings = _ADAPTED,
    quicker: str = "",
) -> NutsRun:
    """Sample a Stan program. The caller warns if the result has not converged.

    Parameters
    ----------
    start
        Gives one chain's initial values. Stan draws any that are left out.
    keep
        The variables to read, or None for all. Reading is fastest when they are declared first.
        One of size zero comes back shaped (chain, draw, 0).
    report
        Maps the kept variables to the quantities on which convergence is judged.
    first
        The settings of the first attempt, but for those that the user's ``sampler`` sets.
    quicker
        A sentence on another way, for the notice of a long run.
    """
    sampler, seed = check_sampler(sampler), choose_seed(seed)
    executable = compile_program(program)
    progress = shows_progress(sampler.progress)
    settings = _as_asked(first, sampler)
    attempt = 0
    while True:
        stan_rng, *chain_rngs = np.random.default_rng([attempt, seed]).spawn(1 + sampler.chains)
        variables = run_chains(
            executable,
            data,
            [start(rng) for rng in chain_rngs],
            settings,
            keep=keep,
            seed=int(stan_rng.integers(2**31)),
            cores=usable_cores(sampler.cores),
            progress=progress,
            if_long=None if sampler.progress is False else partial(_say_long, quicker),
        )
        stats = {new: variables.pop(old) for old, new in _STATS.items() if old in variables}
        for name in keep or ():
            variables.setdefault(name, np.empty((sampler.chains, settings.draws, 0)))
        draws = replace(report(variables), stats=stats)
        diagnostics = judge_draws(draws)

        harder = _as_asked(_try_harder(settings, diagnostics), sampler)
        if diagnostics.converged or attempt == sampler.retries or harder == settings:
            return NutsRun(variables, draws, diagnostics, seed, settings)
        if progress:
            print(f"Sampling again, because {diagnostics.problems[0]}.", file=sys.stderr)
        settings, attempt = harder, attempt + 1


def _say_long(quicker: str, seconds: float) -> None:
    from tqdm import tqdm

    minutes = float(rounded(seconds / 60, 1))
    length = "a minute" if minutes == 1 else f"{minutes:,.0f} minutes"
    tqdm.write(f"Sampling will take roughly {length}. {quicker}".rstrip(), file=sys.stderr)


def _as_asked(settings: Settings, sampler: Sampler) -> Settings:
    """Put the user's own choices over limen's."""
    names = ("warmup", "draws", "target_accept", "max_depth")
    return replace(settings, **{n: getattr(sampler, n) for n in names if getattr(sampler, n)})


def _try_harder(settings: Settings, failed: Diagnostics) -> Settings:
    """Return settings that address what failed."""
    ess = min(failed.ess_bulk or 1, failed.ess_tail or 1)
    mixed = failed.r_hat is not None and failed.r_hat < MAX_R_HAT and ess >= MIN_ESS
    if failed.divergences:
        accept = 0.95 if settings.target_accept < 0.95 else 0.99
        settings = replace(settings, target_accept=accept, max_depth=settings.max_depth + 1)
    if not mixed:
        settings = replace(settings, draws=settings.draws * (2 if ess >= MIN_ESS / 2 else 3))
    # A near miss needs only more draws. Anything worse suggests that the scales are wrong.
    if failed.divergences or ess < MIN_ESS / 2:
        depth = max(settings.max_depth, _ADAPTED.max_depth)
        settings = replace(settings, metric="diag_e", warmup=_ADAPTED.warmup, max_depth=depth)
    return settings


def declared_draws(variables: Mapping[str, Floats]) -> Draws:
    """Each element of some variables (chain, draw, ...), under the name that Stan gives it."""
    names = [
        Name(variable, tuple(str(i + 1) for i in place))
        for variable, values in variables.items()
        for place in np.ndindex(values.shape[2:])
    ]
    flat = [values.real.reshape(*values.shape[:2], -1) for values in variables.values()]
    return Draws(names, np.concatenate(flat, axis=-1))
