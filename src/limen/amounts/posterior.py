"""The posterior of a model of amounts."""

from dataclasses import replace
from typing import Any

import numpy as np

from limen.amounts.data import AmountData
from limen.amounts.model import AmountModel
from limen.amounts.population.summary import check_has_mean, population_of
from limen.amounts.problem import AmountProblem, find_mode
from limen.inference import (
    Draws,
    GroupCoordinates,
    LinearPrior,
    Sampler,
    StanProblem,
    Whitening,
)
from limen.numerics import Floats
from limen.resources import STAN


def sample_posterior(
    model: AmountModel,
    problem: AmountProblem,
    start: Floats,
    sd_prior: float,
    sampler: Sampler | None,
    seed: int,
) -> dict[str, Any]:
    """Sample, and return the fields of an `AmountFit` that come of it."""
    mode = find_mode(problem, start)
    check_has_mean(problem.rows, problem.user(mode.x))
    variables = ["coef"] if model.family.penalised else ["coef", *map(str, model.family.extras)]
    problem.warn_of_unbounded(problem.maximise(mode.x, grouped=False)[2], variables)
    working, found = problem.sample(stan_problem, mode, sd_prior, sampler, seed)

    points = working.reshape(-1, working.shape[-1])
    check_has_mean(problem.rows, problem.user(points))
    population = population_of(model, problem, points.mean(axis=0), np.cov(points.T))
    drawn = population.draws(points, np.random.default_rng(seed))
    parameters: Draws = found["estimates"]
    values = np.dstack([parameters.values, drawn.values.reshape(*working.shape[:2], -1)])
    names = [*parameters.names, *drawn.names]
    return found | {"estimates": replace(parameters, names=names, values=values)}


def stan_problem(
    rows: AmountData, prior: LinearPrior, whitening: Whitening, groups: GroupCoordinates
) -> StanProblem:
    """``amounts.stan`` with its data."""
    data = {
        **rows.family.stan_data,
        "N": len(rows),
        "K": rows.x.shape[1],
        "P": rows.size,
        "x": rows.x,
        "offsets": rows.offset,
        **dict(zip(("bottom", "top"), rows.brackets.ends, strict=True)),
        "freq": rows.freq,
        "R": len(prior.mean),
        **{f"prior_{name}": values for name, values in vars(prior).items()},
        **groups.stan_data,
    }
    return StanProblem(STAN / "amounts.stan", data, whitening)
