"""Between the flat vector, on which the model computes, and the estimates that users see."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from limen.inference import CORRELATION, Name, NormalApproximation
from limen.numerics import Floats, Ints
from limen.traits.model.parameters import Layout

#: The order in which a summary shows them.
_VARIABLES = ("threshold", "coef", "scale", "corr")


def transition_names(variable: str, trait: str, n_stages: int) -> list[Name]:
    """One name for each transition of a trait.

    Traits differ in their numbers of stages, and ArviZ cannot take a padded array, so all the
    transitions lie along one dimension.
    """
    return [Name(variable, (f"{trait},{k}",), ("transition",)) for k in range(1, n_stages)]


def coef_name(trait: str, term: str) -> Name:
    """A coefficient of the latent mean."""
    return Name("coef", (trait, term), ("trait", "term"))


def scale_name(trait: str, term: str) -> Name:
    """A coefficient of the log residual sd."""
    return Name("scale", (trait, term), ("trait", "scale_term"))


def corr_name(first: str, second: str) -> Name:
    """A residual correlation."""
    return Name("corr", (f"{first},{second}",), ("pair",), CORRELATION)


@dataclass(frozen=True)
class Naming:
    """A summary holds the flat vector in another order, and a measurement's cut as an intercept.

    The correlations come last in both.
    """

    names: list[Name]  # in the summary's order
    order: Ints  # each one's place in the flat vector
    signs: Floats

    @classmethod
    def of(cls, flat_names: list[Name], layout: Layout) -> Self:
        order = np.argsort([_VARIABLES.index(name.variable) for name in flat_names], kind="stable")
        signs = np.ones(len(order))
        signs[[at.start for block, at in layout.parts if block.resolution]] = -1
        return cls([flat_names[k] for k in order], order, signs[order])

    @cached_property
    def places(self) -> Ints:
        """The place in the summary of each entry of the flat vector."""
        return np.argsort(self.order)

    def reported(self, flat: Floats) -> Floats:
        """Flat vectors as a summary has them, over any leading axes."""
        return flat[..., self.order] * self.signs

    def flat(self, reported: Floats) -> Floats:
        """The reverse of `reported`. Any sds of groups that follow are left out."""
        return (reported[..., : len(self.signs)] * self.signs)[..., self.places]

    def approximation(self, flat: Floats, sd: Floats, covariance: Floats) -> NormalApproximation:
        """The estimates, from a flat vector and the covariance of its leading entries."""
        order, signs = self.order[: len(covariance)], self.signs[: len(covariance)]
        covariance = covariance[np.ix_(order, order)] * np.outer(signs, signs)
        return NormalApproximation(self.names, self.reported(flat), sd[self.order], covariance)

    def flat_covariance(self, estimates: NormalApproximation) -> Floats:
        """The covariance of the flat vector's leading entries."""
        covered = len(estimates.covariance)
        places, signs = self.places[:covered], self.signs[:covered]
        return (estimates.covariance * np.outer(signs, signs))[np.ix_(places, places)]
