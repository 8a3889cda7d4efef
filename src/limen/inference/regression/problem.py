"""A regression with its table, on designs whose columns are uncorrelated and of size 1."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Generic

import numpy as np

from limen.errors import note
from limen.inference.diagnostics import Diagnostics, judge_search
from limen.inference.groups.coordinates import GroupCoordinates, prepare_groups
from limen.inference.groups.effects import GroupEffects
from limen.inference.groups.quadrature import Adjustment, GroupedRows, first_guess
from limen.inference.likelihood import log_likelihood
from limen.inference.maximum import LinearPrior
from limen.inference.metropolis import try_metropolis
from limen.inference.names import Name, by_support
from limen.inference.nuts import NutsRun, Sampler
from limen.inference.regression.designs import level_direction, predictor_units
from limen.inference.regression.rows import FamilyRows
from limen.inference.regression.tally import Tally
from limen.inference.whitening import StanProblem, Whitening
from limen.messages import listing
from limen.numerics import Bools, Floats, Maximum, invert_curvature, maximise

#: A standard error above this, on a log or logit scale, means a maximum at infinity.
FLAT = 100
# A parameter that is flat but nearer to 0 than this is on a ridge, and not at one of its limits.
_FAR = 3


@dataclass(frozen=True)
class Problem(Generic[FamilyRows]):
    """The work is done on `working`, so that no predictor's units or correlations matter."""

    tally: Tally[FamilyRows]
    names: Sequence[Name]
    rows: FamilyRows  # with the user's own designs, and any sampling weights
    prior: LinearPrior  # of the family's parameters for those designs
    working: FamilyRows
    to_user: Floats  # (P, P): from the parameters of `working` to those of `rows`
    unit: float = 1  # of the working response. If it is not 1, all but the coefficients are sds

    @cached_property
    def origin(self) -> Floats:
        """The user's parameters where the working ones are 0."""
        return np.where(np.arange(len(self.names)) < self.rows.x.shape[1], 0, np.log(self.unit))

    @cached_property
    def working_prior(self) -> LinearPrior:
        """The prior, for the parameters of `working`."""
        size, prior = self.rows.size, self.prior
        mean = prior.mean - prior.contrasts @ self.origin[:size]
        return replace(prior, contrasts=prior.contrasts @ self.to_user[:size, :size], mean=mean)

    def user(self, theta: Floats) -> Floats:
        """The user's parameters, from working ones (..., P) with or without the groups' sds."""
        size = theta.shape[-1]
        return theta @ self.to_user[:size, :size].T + self.origin[:size]

    def maximise(
        self, start: Floats, adjust: Adjustment = lambda objective: objective, grouped: bool = True
    ) -> tuple[Maximum, Floats, Bools]:
        """Maximise the working rows' likelihood, from a `start` for the family's parameters.

        With the maximum come its covariance, and which of the user's own parameters were still
        heading for infinity. Unless `grouped`, any group effects are left out.
        """
        rows = self.working
        if grouped and self.tally.levels:
            top = GroupedRows(rows, rows.groups[:, 0]).maximise(first_guess(start), adjust)
        else:
            top = maximise(adjust(partial(log_likelihood, rows)), start, max_iterations=60)
        spread, to_user = invert_curvature(top.hessian), self.to_user[: len(top.x), : len(top.x)]
        sd = np.sqrt(np.diag(to_user @ spread @ to_user.T))
        unbounded = sd > FLAT
        for part, own in zip(rows.predictors(top.x), self.rows.predictors(top.x), strict=True):
            # Correlated predictors can have huge standard errors while every prediction is precise.
            loosest = np.max(np.sum(part.x @ spread[part.columns, part.columns] * part.x, axis=1))
            units = predictor_units(own.x, rows.freq) if loosest > FLAT**2 else 0
            unbounded[part.columns] = sd[part.columns] * units > FLAT * (
                self.unit if part.lift else 1
            )
        return top, spread, unbounded

    def judge(
        self, top: Maximum, unbounded: Bools, limits: Mapping[tuple[str, bool], str] | None = None
    ) -> Diagnostics:
        """The verdict on a maximum, which names any parameter that has none.

        `limits` explains a variable's running off, by its name and whether it was rising.
        """
        known = {("sd", False): "{} is at 0, so leave that group effect out", **(limits or {})}
        problems = []
        for k in np.flatnonzero(unbounded).tolist():
            name, value = self.names[k], self.to_user[k] @ top.x
            reason = known.get((name.variable, value > 0)) if abs(value) > _FAR else None
            problems.append((reason or "the data put no limit on {}").format(name))
        if problems:
            return Diagnostics(False, problems=tuple(problems))
        return judge_search(top.converged)

    def conditional_modes(self, theta: Floats) -> GroupEffects:
        """Each level's effect, at the user's parameters."""
        if not self.tally.levels:
            return GroupEffects()
        return GroupEffects(
            self.tally.levels, GroupedRows(self.rows, self.rows.groups[:, 0]).modes(theta)
        )

    def warn_of_unbounded(self, unbounded: Bools, variables: Sequence[str] = ("coef",)) -> None:
        """Before sampling, warn of any of these variables that only the prior keeps finite."""
        names = [self.names[k] for k in np.flatnonzero(unbounded).tolist()]
        if loose := [str(name) for name in names if name.variable in variables]:
            note(
                f"The data put no limit on {listing(loose)}, as when a whole group gives the "
                "lowest or the highest answer. These estimates, and perhaps the mean, depend on "
                "the prior."
            )

    def sample(
        self,
        program: Callable[[FamilyRows, LinearPrior, Whitening, GroupCoordinates], StanProblem],
        mode: Maximum,
        sd_prior: float,
        sampler: Sampler | None,
        seed: int,
        derived: Mapping[Name, Callable[[Floats], Floats]] | None = None,
    ) -> tuple[Floats, dict[str, Any]]:
        """Sample, and return the working parameters (chain, draw, P) and the fit's fields.

        `mode` is the posterior's without group effects. A `sampler` asks for NUTS. Each of the
        `derived` rows of the summary is a function from the user's parameters (S, P) to (S,).
        """
        rows, prior, others = self.working, self.working_prior, derived or {}
        names = [*self.names, *others]
        size, lift = rows.x.shape[1], np.zeros(rows.size)
        lift[:size] = level_direction(rows.x, rows.freq, np.eye(size))
        centre, coordinates, whitening = prepare_groups(
            rows, rows.groups, mode, prior.penalise, sd_prior / self.unit, lift
        )

        def report(free: Floats) -> Floats:
            theta = self.user(coordinates.unpack(free)[0])
            points = theta.reshape(-1, len(self.names))
            values = (function(points).reshape(theta.shape[:2]) for function in others.values())
            return np.dstack([by_support(self.names, "natural", theta), *values])

        def log_posterior(theta: Floats) -> Floats:
            return rows.log_likelihood(theta) + prior.log_density(theta)

        def by_nuts() -> tuple[Floats, NutsRun]:
            stan = program(rows, prior, whitening, coordinates)
            if self.tally.levels:
                stan = replace(stan, target_accept=coordinates.target_accept)
            return stan.sample(names, report, sampler, seed)

        quick = None
        if sampler is None and rows.tall and not self.tally.levels:
            quick = try_metropolis(log_posterior, mode, names, report, seed)
        free, run = quick or by_nuts()
        theta, effects = coordinates.unpack(free)
        return theta, {
            "estimates": run.draws,
            "diagnostics": run.diagnostics,
            "mode": self.user(centre),
            "groups": GroupEffects(self.tally.levels, self.unit * effects),
            "prior": self.prior,
            "seed": seed,
        }
