"""Choosing how to search for the maximum."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from limen.numerics import Floats, Ints, Maximum, invert_curvature, to_pairs
from limen.traits.common_factor import factor_direction
from limen.traits.data import Prepared, TraitData
from limen.traits.ml.one_trait import fit_margin, is_regular
from limen.traits.ml.pairwise import fit_pairwise
from limen.traits.ml.point_estimate import PointEstimate
from limen.traits.ml.posterior_mode import approximate_posterior
from limen.traits.ml.two_stage import fit_two_stage, pair_information
from limen.traits.model.parameters import Parameters
from limen.traits.model.priors import TraitPriors
from limen.traits.options import TraitOptions

#: With more traits than this, the pairwise likelihood is maximised in two stages unless the full
#: matrix is asked for. That is far quicker, and the two maxima differ by a fraction of an error.
_JOINT_TRAITS = 10
#: Enough points for the shape of a likelihood, where its last digits do not matter.
_POINTS = 16


@dataclass(frozen=True)
class Margins:
    """Each trait fitted alone: with the priors, and without them where that has a maximum."""

    penalised: list[Maximum]
    plain: list[Maximum | None]


def fit_margins(data: TraitData, priors: TraitPriors) -> Margins:
    """Fit each trait by itself."""
    penalised = [fit_margin(data, d, priors) for d in range(len(data.layout))]
    plain = [fit_margin(data, d, None, found.x) for d, found in enumerate(penalised)]
    return Margins(penalised, [m if is_regular(data, d, m) else None for d, m in enumerate(plain)])


def find_maximum_likelihood(
    prepared: Prepared, margins: Margins, options: TraitOptions
) -> PointEstimate | None:
    """The plain maximum, or None if the correlations have none or are to be shrunk.

    A trait that has no maximum of its own is penalised by its prior.
    """
    data = prepared.standard
    starts = [own or other for own, other in zip(margins.plain, margins.penalised, strict=True)]
    if len(starts) == 1:
        covariance = invert_curvature(starts[0].hessian)
        return PointEstimate(data.layout, starts[0].x, covariance, np.empty(0), starts[0].converged)
    if options.correlation == "shrunk" or data.cells.together().min() < 2:
        return None
    if len(starts) <= _JOINT_TRAITS or options.correlation == "full":
        priors = [None if own else options.priors for own in margins.plain]
        if joint := fit_pairwise(data, starts, priors, prepared.model.by_name):
            return joint
    with np.errstate(all="ignore"):
        return fit_two_stage(data, starts, smooth=not options.paced)


def with_pair_errors(data: TraitData, margins: Margins, mode: PointEstimate) -> PointEstimate:
    """A posterior mode whose correlations have errors fit to report.

    Each combines what its own pair's scores say, the prior about the common factor, and as much of
    that factor's own error as the prior passes on.
    """
    assert mode.factor is not None
    corr, loadings = mode.corr, np.array(mode.factor.loadings)
    own = pair_information(data, margins.penalised, corr)
    weight = mode.weight
    total = own + weight + 2 / len(own)
    shared = mode.factor.sd * to_pairs(factor_direction(corr, loadings)) / (1 - to_pairs(corr) ** 2)
    return replace(mode, sd=np.sqrt(1 / total + (weight / total * shared) ** 2))


def refit_subsets(
    prepared: Prepared, options: TraitOptions, subsets: Iterable[Ints]
) -> Iterator[PointEstimate]:
    """A quick approximate posterior for each subset of the rows."""
    starts: list[Floats | None] = [None] * len(prepared.own.layout)
    for rows in subsets:
        part = prepared.standard[rows]
        own = [fit_margin(part, d, options.priors, start) for d, start in enumerate(starts)]
        # The last subset's estimate can be far off for someone whom it did not have.
        own = [m if m.converged else fit_margin(part, d, options.priors) for d, m in enumerate(own)]
        starts = [margin.x for margin in own]
        yield approximate_posterior(part, own, options, precision=0.05)


def fit_quickly(prepared: Prepared, options: TraitOptions) -> Parameters:
    """The approximate posterior's mode in the user's units, repeated for a few lattice points."""
    (mode,) = refit_subsets(prepared, options, [np.arange(len(prepared.standard))])
    return prepared.own.layout.unpack(prepared.restore(mode.natural))[np.zeros(_POINTS, np.intp)]


def fit_each_alone(prepared: Prepared, priors: TraitPriors) -> Parameters:
    """Each trait's posterior mode, in the user's units, with no correlations."""
    data, layout = prepared.standard, prepared.own.layout
    margins = [b.natural(fit_margin(data, d, priors).x) for d, b in enumerate(data.layout.blocks)]
    return layout.unpack(prepared.restore(np.concatenate(margins)), np.zeros(1))
