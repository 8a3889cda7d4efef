"""The ages of a model's own reference sample, as a prior."""

import numpy as np

from limen.age.model_set import Fits, ModelSet
from limen.age.priors import Prior, Tabulated, as_prior
from limen.errors import InputError


class ReferenceAges(Tabulated):
    """The smoothed ages of the people to whom a model was fitted. ``prior="reference"`` is this.

    It suits a case from a population like theirs. The samples of several models are pooled.

    Parameters
    ----------
    fit : TraitFit, or a list of them
    low, high : float, optional
        Ages outside these are left out.

    Examples
    --------
    >>> import limen
    >>> round(limen.ReferenceAges(limen.load("adult")).median())
    58
    """

    def __init__(self, fit: Fits, low: float = -np.inf, high: float = np.inf) -> None:
        found = [own.basis.value.ages for own in ModelSet.of(fit)]
        if len(samples := [sample for sample in found if sample]) < len(found):
            raise InputError(
                "The model does not hold the distribution of its reference sample's ages, as one "
                "from published values or from limen 0.1.0 does not. Choose another prior, such as "
                "limen.Empirical(ages) (--prior empirical:TABLE)."
            )
        grid = np.unique(np.clip([sample.grid for sample in samples], low, high))
        density = sum(s.people * np.interp(grid, s.grid, s.density, 0, 0) for s in samples)
        if len(grid) < 2 or not np.any(density):
            raise InputError(f"The reference sample has no ages between {low:g} and {high:g}.")
        self.people = sum(sample.people for sample in samples)
        super().__init__(grid, density)

    def __repr__(self) -> str:
        return "ReferenceAges({:,} people, smoothed over {:.3g} to {:.3g})".format(
            self.people, *self.support
        )


def names_reference(prior: object) -> bool:
    """Whether a ``prior=`` is the word for the reference sample's ages."""
    return isinstance(prior, str) and prior.strip().lower() == "reference"


def prior_for(fit: Fits, prior: object) -> Prior:
    """The user's ``prior=`` for these models, checked."""
    return ReferenceAges(fit) if names_reference(prior) else as_prior(prior)
