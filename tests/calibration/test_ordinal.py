"""Simulation-based calibration of ordinal.stan, with each link, and one or two groups."""

import numpy as np
import pytest
import sbc
from trait_tools import LAWS

import limen
from limen.inference.names import Name
from limen.numerics import LINKS
from limen.traits.data import TraitData
from limen.traits.groups.fit import grouped_problem
from limen.traits.groups.rows import StageRows
from limen.traits.ml.one_trait import fit_margin
from limen.traits.model.cells import Cells, stage_cells
from limen.traits.model.parameters import Block, Layout

pytestmark = pytest.mark.slow
PRIORS = limen.TraitPriors(threshold=0.5, gap=0.7, coef=0.7, group_sd=0.5)
SAMPLER = limen.Sampler(chains=1, warmup=150, draws=400, target_accept=0.9, retries=0)
# Levels of very different sizes, and a second column that crosses them unevenly.
LEVELS = np.c_[np.repeat(np.arange(8), [1, 2, 3, 4, 6, 10, 14, 20]), np.arange(60) % 7 % 3]


def replicate(rng):
    """In standard units. The link and the second column, which are data, are drawn too."""
    link, groups = rng.choice(list(LINKS)), LEVELS[:, : rng.integers(1, 3)]
    x, slope = rng.normal(size=60), rng.normal(0, PRIORS.coef)
    gap, sds = PRIORS.gap * abs(rng.standard_cauchy()), rng.exponential(PRIORS.group_sd, 2)
    cuts = rng.normal(0, PRIORS.threshold) + np.array([-gap, gap]) / 2
    cuts, slope = (v * np.hypot.reduce([1, *sds[: groups.shape[1]]]) for v in (cuts, slope))
    effects = [rng.normal(0, sd, own.max() + 1) for sd, own in zip(sds, groups.T, strict=False)]
    latent = slope * x + sum(e[own] for e, own in zip(effects, groups.T, strict=True))
    stage = np.searchsorted(
        cuts, latent + LAWS[link].rvs(size=60, random_state=rng) / LAWS[link].std()
    )

    block = Block(
        2, 0, np.array([0]), np.arange(0), link=LINKS[link] and LINKS[link].standardised()
    )
    cells = Cells.join([stage_cells(stage, stage, 3)])
    data = TraitData(Layout((block,), 1, 0), cells, x[:, None], np.empty((60, 0)))
    problem, coordinates = grouped_problem(
        StageRows.of(data, groups), fit_margin(data, 0, PRIORS), PRIORS
    )

    def report(free):
        theta, drawn = coordinates.unpack(free)
        return np.dstack(
            [block.natural(theta[..., :3]), np.exp(theta[..., [3, -1]]), drawn[..., [0, -1]]]
        )

    truth = [*cuts, slope, sds[0], sds[len(effects) - 1], effects[0][0], effects[-1][-1]]
    names = [Name(str(k)) for k in range(len(truth))]
    _, run = problem.sample(names, report, SAMPLER, int(rng.integers(2**31)))
    return {k: (value, run.draws.values[..., k]) for k, value in enumerate(truth)}


@pytest.fixture(scope="module")
def collected(seed):
    return sbc.collect(replicate, seed)


def test_ranks_are_uniform(collected):
    sbc.assert_uniform(collected)


def test_a_bias_of_half_an_sd_would_be_caught(collected):
    sbc.assert_a_bias_is_caught(collected)
