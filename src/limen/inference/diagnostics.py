"""The verdict on whether a fit can be trusted."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from limen.errors import ConvergenceWarning, note
from limen.inference.estimates import Draws
from limen.numerics import Floats

#: The limits that Vehtari and others (2021) recommend for four chains.
MAX_R_HAT, MIN_ESS = 1.01, 400

Summary = TypeVar("Summary", pd.DataFrame, pd.Series)


@dataclass(frozen=True)
class Diagnostics:
    """Whether a fit converged, and the evidence.

    Attributes
    ----------
    converged : bool
        After sampling: every R-hat is below 1.01, every bulk and tail effective sample size is at
        least 400, and no transition diverged. After maximum likelihood: a maximum was reached.
    r_hat, ess_bulk, ess_tail : float or None
        The worst value over the rows of the summary. None after maximum likelihood.
    divergences : int or None
        How many transitions diverged after warm-up.
    problems : tuple of str
        What failed, in words.
    acceptance_rate, pareto_k : float or None
        After Metropolis-Hastings: the share of proposals that were accepted, and the tail shape of
        the ratios of the posterior's density to theirs, which is below 0.7.
    """

    converged: bool
    r_hat: float | None = None
    ess_bulk: float | None = None
    ess_tail: float | None = None
    divergences: int | None = None
    problems: tuple[str, ...] = ()
    acceptance_rate: float | None = None
    pareto_k: float | None = None

    @property
    def sampler(self) -> str | None:
        """``"nuts"`` or ``"metropolis"``, or None if nothing was sampled."""
        if self.acceptance_rate is not None:
            return "metropolis"
        return None if self.divergences is None else "nuts"

    def __str__(self) -> str:
        if not self.converged:
            return f"NOT CONVERGED: {'; '.join(self.problems)}"
        if self.r_hat is None or self.ess_bulk is None or self.ess_tail is None:
            return "Converged"
        mixed = (
            f"Converged: R-hat at most {self.r_hat:.3f}, ESS at least {self.ess_bulk:.0f} (bulk) "
            f"and {self.ess_tail:.0f} (tail)"
        )
        if self.sampler == "nuts":
            return f"{mixed}, no divergences in NUTS"
        return (
            f"{mixed}; Metropolis-Hastings accepted {self.acceptance_rate:.0%} of its proposals, "
            f"with Pareto k {self.pareto_k:.2f}"
        )

    def warn(self) -> None:
        """Give a ConvergenceWarning, at the user's own line, if the fit did not converge."""
        if not self.converged:
            message = f"The fit did not converge, so do not rely on it: {'; '.join(self.problems)}."
            note(message, ConvergenceWarning)


def judge_search(converged: bool) -> Diagnostics:
    """The verdict on a search for a maximum."""
    problems = () if converged else ("the search did not reach a maximum",)
    return Diagnostics(bool(converged), problems=problems)


def judge_draws(draws: Draws) -> Diagnostics:
    """The verdict on Markov chains."""
    names, mixing = list(map(str, draws.names)), draws.mixing
    divergences = int(np.sum(draws.stats.get("diverging", 0)))
    problems = []

    def worst(values: Floats, largest: bool) -> tuple[float | None, str]:
        if np.isnan(values).all():
            return None, ""
        place = np.nanargmax(values) if largest else np.nanargmin(values)
        return float(values[place]), names[place]

    r_hat, name = worst(mixing.r_hat, largest=True)
    if r_hat is None:
        problems.append("the chains did not move, or are too short to judge")
    elif r_hat >= MAX_R_HAT:
        problems.append(f"R-hat of {name} is {r_hat:.3f} (should be below {MAX_R_HAT})")
    sizes = []
    for kind, values in (("bulk", mixing.ess_bulk), ("tail", mixing.ess_tail)):
        ess, name = worst(values, largest=False)
        sizes.append(ess)
        if ess is not None and ess < MIN_ESS:
            problems.append(f"{kind} ESS of {name} is {int(ess)} (should be at least {MIN_ESS})")
    if divergences:
        problems.append(f"{divergences} of the transitions diverged")
    if not (finite := np.isfinite(draws.pooled).all(axis=0)).all():
        problems.append(f"{names[finite.argmin()]} has draws that are not finite")
    return Diagnostics(not problems, r_hat, sizes[0], sizes[1], divergences, tuple(problems))


def mark(summary: Summary, diagnostics: Diagnostics) -> Summary:
    """Return a result computed from a fit, marked if that fit did not converge.

    The mark is a column (in a Series, an entry) ``converged`` that is False, which stays with
    the numbers when they are printed or written. A ConvergenceWarning gives the reasons.
    """
    if diagnostics.converged:
        return summary
    diagnostics.warn()
    marked = summary.astype(object) if isinstance(summary, pd.Series) else summary.copy()
    marked["converged"] = False
    return marked
