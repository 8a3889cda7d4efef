"""Sampling in whitened coordinates, in which the posterior is close to a standard normal.

Each of limen's programs declares the vector ``white``, and takes the fields of `Whitening` as
data. They change the speed of sampling, and never the posterior.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from limen.inference.estimates import Draws
from limen.inference.names import Name
from limen.inference.nuts import WHITENED, NutsRun, Sampler, run_nuts
from limen.numerics import Floats, Maximum

#: Chains start uniformly within this many sds of the centre: dispersed, but inside the posterior.
START_REACH = 1.5
_QUICKER = 'Maximum likelihood is far quicker: stop this, and give method="ml" (--method ml).'


@dataclass(frozen=True)
class Whitening:
    """The affine map from a program's white vector to its free parameters."""

    centre: Floats
    whitener: Floats  # a dense block, for the leading entries
    spread: Floats = field(default_factory=lambda: np.empty(0))  # a diagonal one, for any others

    @classmethod
    def at(cls, mode: Maximum) -> Self:
        """The whitening by a posterior's Laplace approximation."""
        return cls(mode.x, mode.root())

    def free(self, white: Floats) -> Floats:
        """The free parameters, over any leading axes."""
        dense, diagonal = np.split(white, [len(self.whitener)], axis=-1)
        moves: Floats = np.concatenate([dense @ self.whitener.T, diagonal * self.spread], axis=-1)
        return self.centre + moves

    def start(self, rng: np.random.Generator) -> dict[str, Floats]:
        """One chain's initial values."""
        return {"white": rng.uniform(-START_REACH, START_REACH, len(self.centre))}


@dataclass(frozen=True)
class StanProblem:
    """One of limen's programs, with all that it needs to run."""

    program: Path
    data: Mapping[str, Any]  # but for the whitening
    whitening: Whitening
    start: Callable[[np.random.Generator], Mapping[str, Any]] | None = None  # if not `whitening`'s
    target_accept: float = 0.8
    draws: int = 1000
    has_ml: bool = True  # whether the model can also be fitted by maximum likelihood

    @property
    def stan_data(self) -> dict[str, Any]:
        """The program's data block."""
        return {**self.data, **vars(self.whitening)}

    def sample(
        self,
        names: Sequence[Name],
        report: Callable[[Floats], Floats],
        sampler: Sampler | None,
        seed: int | None,
    ) -> tuple[Floats, NutsRun]:
        """Run NUTS, and return the draws of the free parameters (chain, draw, free) with the run.

        `report` maps those to the values of `names`, on which convergence is judged.
        """
        run = run_nuts(
            self.program,
            self.stan_data,
            start=self.start or self.whitening.start,
            keep=["white"],
            report=lambda drawn: Draws(names, report(self.whitening.free(drawn["white"]))),
            sampler=sampler,
            seed=seed,
            first=replace(WHITENED, target_accept=self.target_accept, draws=self.draws),
            quicker=_QUICKER if self.has_ml else "",
        )
        return self.whitening.free(run.variables["white"]), run
