"""stan/traits.stan with its data, whitened and started by the posterior's mode."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from limen.inference import StanProblem, Whitening
from limen.numerics import LINKS, Floats, Ints, log_interval
from limen.resources import STAN
from limen.traits.data import TraitData
from limen.traits.ml.point_estimate import PointEstimate
from limen.traits.model.correlation_prior import FACTOR_DF, FACTOR_SCALE, CorrelationPrior
from limen.traits.model.parameters import Layout
from limen.traits.model.priors import TraitPriors, predictor_spread
from limen.traits.nuts.coordinates import Coordinates, choose_coordinates
from limen.traits.nuts.stan_cells import place_cells
from limen.traits.options import TraitOptions

#: Among more parameters than this, 1,000 draws leave some R-hat above the limit by chance.
_MANY_PARAMETERS = 150
#: With fewer people than this for each parameter, a posterior is too skewed for long steps.
_PEOPLE_EACH = 5


def trait_problem(
    data: TraitData, mode: PointEstimate, options: TraitOptions, regular: bool
) -> tuple[StanProblem, Coordinates]:
    """The problem, with the traits that say most placed first, and the program's coordinates.

    A ``regular`` posterior, in which every trait has a proper maximum, is near enough to normal for
    longer steps, which give a fifth more effective draws.
    """
    layout, estimate = data.layout, data.layout.unpack(mode.natural)
    log_p = log_interval(*estimate.boxes(data.cells, data.x, data.w))
    order = np.argsort(log_p.sum(axis=0).round(6), kind="stable")
    data = data[data.row_order(order.tolist())]
    loadings = np.array(mode.factor.loadings if mode.factor else [1])
    prior = CorrelationPrior(loadings, options.lkj)
    coordinates, whitening = choose_coordinates(data, mode, options.priors, prior, order)
    block: dict[str, Any] = {
        "N": len(data),
        "D": len(layout),
        "P": layout.mean_columns.shape[1],
        "Q": layout.scale_columns.shape[1],
        "x": layout.own_x(data.x, order),
        "w": data.w[:, layout.scale_columns[order]].swapaxes(0, 1),
        **link_data(layout),
        "by_factor": int(prior.lkj is None and len(layout) > 1),
        "pattern": replace(prior, loadings=loadings[order]).pattern,
        "factor_df": FACTOR_DF,
        "factor_scale": FACTOR_SCALE,
        "prior_lkj": prior.lkj or 1,
        "each_uniform": int(options.each_uniform),
        "n_dense": len(whitening.whitener),
        "knee": coordinates.knee,
        **_places(layout, order, options.priors),
        **place_cells(data, estimate, order),
    }

    def start(rng: np.random.Generator) -> dict[str, Floats]:
        white = _safe_start(data, coordinates, whitening, rng)
        positions = sum(block["n_placed"]) + sum(block["n_blank"])
        return {"white": white, "position": rng.uniform(-1, 1, positions)}

    problem = StanProblem(
        STAN / "traits.stan",
        block,
        whitening,
        start,
        target_accept=0.7 if regular and len(data) >= _PEOPLE_EACH * len(mode.free) else 0.85,
        draws=2000 if len(whitening.centre) > _MANY_PARAMETERS else 1000,
    )
    return problem, coordinates


def link_data(layout: Layout) -> dict[str, float]:
    """The staged traits' link, as the programs take it."""
    link = next((block.link for block in layout.blocks if block.link), None)
    return {
        "link": list(LINKS).index(link.name) if link else 0,
        "link_sd": link.unit if link else 1,
    }


def _safe_start(
    data: TraitData, coordinates: Coordinates, whitening: Whitening, rng: np.random.Generator
) -> Floats:
    """A start about as far from the estimate as a posterior draw, and no less probable."""

    def log_margins(white: Floats) -> float:
        parameters = data.layout.unpack(coordinates.natural(whitening.free(white)))
        return float(log_interval(*parameters.boxes(data.cells, data.x, data.w)).sum())

    white = whitening.start(rng)["white"]
    white[len(whitening.whitener) :] /= 3  # the diagonal block is rough
    # Where a trait is nearly separated, one sd the wrong way makes some score impossible.
    least = log_margins(0 * white) - 2 * data.layout.n_margin
    for _ in range(30):
        if log_margins(white) >= least:
            break
        white /= 2
    return white


def _places(layout: Layout, order: Ints, priors: TraitPriors) -> dict[str, Any]:
    """Where each parameter is in the free vector, counted from 1, and its prior."""
    zero = layout.n_margin + math.comb(len(layout), 2) + 1
    coef_at = np.full(layout.mean_columns.shape, zero)
    scale_at = np.full(layout.scale_columns.shape, zero)
    normal_at, spread = [], np.zeros((*coef_at.shape, layout.mean_columns.shape[1]))
    for d, (block, at) in enumerate(layout.parts):
        places = np.arange(at.start, at.stop) + 1
        terms = len(block.mean_columns)
        coef_at[d, :terms], spread[d, :terms, :terms] = places[block.coef], predictor_spread(block)
        scale_at[d, : len(block.scale_columns)] = places[block.scale]
        normal_at += places[block.n_cuts :].tolist()
    return {
        "n_margin": layout.n_margin,
        "cuts_at": [layout.parts[d][1].start + 1 for d in order],
        "n_cuts": layout.n_cuts[order],
        "anchor": [layout.blocks[d].anchor + 1 for d in order],
        "coef_at": coef_at[order],
        "scale_at": scale_at[order],
        "n_normal": len(normal_at),
        "normal_at": normal_at,
        "prior_sd": np.concatenate([priors.sds(block) for block in layout.blocks]),
        "prior_threshold": priors.wide("threshold"),
        "prior_gap": priors.wide("gap"),
        "on_shares": [int(priors.on_shares(layout.blocks[d])) for d in order],
        "variance_power": [priors.variance_power(layout.blocks[d]) for d in order],
        "x_spread": spread[order],
    }
