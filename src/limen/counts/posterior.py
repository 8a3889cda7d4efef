"""The posterior of a count model."""

from typing import Any

import numpy as np

from limen.counts.data import CountData
from limen.counts.maximum import find_maximum, find_mode
from limen.counts.model import MEAN
from limen.counts.problem import CountProblem
from limen.inference import (
    GroupCoordinates,
    LinearPrior,
    Sampler,
    StanProblem,
    Whitening,
)
from limen.resources import STAN


def sample_posterior(
    problem: CountProblem, sd_prior: float, sampler: Sampler | None, seed: int
) -> dict[str, Any]:
    """Sample, and return the fields of a `CountFit` that come of it."""
    mode = find_mode(problem.working, problem.working_prior)
    # A dispersion or zero inflation runs off whenever a simpler family fits, which is no fault.
    coefficients = ("coef", "zero") if problem.rows.family.hurdle else ("coef",)
    problem.warn_of_unbounded(find_maximum(problem, mode.x, grouped=False)[2], coefficients)
    derived = {MEAN: problem.rows.average}
    return problem.sample(stan_problem, mode, sd_prior, sampler, seed, derived)[1]


def stan_problem(
    rows: CountData, prior: LinearPrior, whitening: Whitening, groups: GroupCoordinates
) -> StanProblem:
    """``counts.stan`` with its data, for rows whose equal intervals are together."""
    family, intervals = rows.family, np.column_stack([rows.least, rows.most, rows.trials])
    starts = np.flatnonzero(np.r_[True, (intervals[1:] != intervals[:-1]).any(axis=1)])
    data = {
        "dispersed": int(family.dispersed),
        **dict(zip(("lowest", "highest"), family.seen, strict=True)),
        "N": len(rows),
        "K": rows.x.shape[1],
        "Z": rows.z.shape[1],
        "P": rows.size,
        "x": rows.x,
        "z": rows.z,
        "offsets": rows.offset,
        "freq": rows.freq,
        "B": len(starts),
        "n_rows": np.diff(starts, append=len(rows)),
        **dict(zip(("least", "most", "trials"), intervals[starts].T, strict=True)),
        "R": len(prior.mean),
        **{f"prior_{name}": values for name, values in vars(prior).items()},
        **groups.stan_data,
        "n_spare": int(len(whitening.centre) == 1),
    }
    return StanProblem(STAN / "counts.stan", data, whitening)
