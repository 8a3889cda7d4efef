"""A trait's prior beside group effects. stan/ordinal.stan states the same one.

The priors of `TraitPriors` are stated for the stage shares and the correlations that can be seen.
So here they hold for the parameters over the `unexplained_sd`, of the residual and the groups
together. In residual sds alone, they would crowd the thresholds wherever the levels differ much.
"""

import numpy as np

from limen.numerics import Floats, Objective
from limen.traits.model.parameters import Block
from limen.traits.model.priors import TraitPriors, unexplained_sd


def log_prior(block: Block, priors: TraitPriors, theta: Floats) -> tuple[float, Floats, Floats]:
    """The log prior of the block's free parameters, given the log sd that follows them in `theta`.

    With it come its gradient and Hessian by all of `theta`.
    """
    unit = float(unexplained_sd(np.exp(theta[-1:])))
    linear = np.ones(block.size, dtype=bool)
    linear[block.gaps] = False
    scaled = np.where(linear, theta[:-1] / unit, theta[:-1] - np.log(unit))
    value, slope, curvature = priors.log_density(block, scaled)

    # The chain rule, first to the log of the unit and then from that to the log sd.
    shrink = np.where(linear, 1 / unit, 1)
    jacobian = np.column_stack([np.diag(shrink), -np.where(linear, scaled, 1)])
    gradient, hessian = slope @ jacobian, jacobian.T @ curvature @ jacobian
    mixed = -slope * shrink * linear
    hessian[-1] += np.append(mixed, slope @ (scaled * linear))
    hessian[:-1, -1] += mixed
    gradient[-1] -= linear.sum()
    share = 1 - unit**-2
    by_log_sd = np.append(np.ones(block.size), share)
    hessian *= np.outer(by_log_sd, by_log_sd)
    hessian[-1, -1] += 2 * share * (1 - share) * gradient[-1]
    return value - float(linear.sum() * np.log(unit)), gradient * by_log_sd, hessian


def penalised(block: Block, priors: TraitPriors | None, objective: Objective) -> Objective:
    """The marginal log-likelihood with the `log_prior` added, if there are `priors`."""
    if priors is None:
        return objective

    def with_prior(theta: Floats) -> tuple[float, Floats, Floats]:
        (value, gradient, hessian), prior = objective(theta), log_prior(block, priors, theta)
        # The objective leaves out the curvature of the map from log gaps. That vanishes at its own
        # maximum, but it is all the curvature that an empty stage has.
        hessian[block.gaps, block.gaps] += np.diag(gradient[block.gaps])
        return value + prior[0], gradient + prior[1], hessian + prior[2]

    return with_prior
