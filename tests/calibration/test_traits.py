"""Simulation-based calibration of traits.stan, with a measurement, spans, blanks and a scale.

It works in standard units, since the priors of a measurement otherwise follow its own mean and sd.
"""

from functools import partial

import numpy as np
import pytest
import sbc
from scipy import stats
from trait_tools import LAWS

import limen
from limen.inference.names import Name
from limen.numerics import LINKS
from limen.traits import TraitOptions, approximate_posterior
from limen.traits.data import TraitData
from limen.traits.ml.one_trait import fit_margin
from limen.traits.model.cells import Cells, measured_cells, stage_cells
from limen.traits.model.parameters import Block, Layout
from limen.traits.nuts.problem import trait_problem

pytestmark = pytest.mark.slow
PRIORS = limen.TraitPriors(threshold=0.5, gap=0.7, coef=1, scale=0.3, log_sd=0.5, lkj=2)
PEOPLE = 40
LAYOUT = Layout(
    (
        Block(1, 0, np.array([0]), np.array([0, 1]), 1e-3),
        Block(3, 1, np.array([0]), np.array([1])),
        Block(1, 0, np.array([0]), np.array([], dtype=int)),
    ),
    1,
    2,
)


def replicate(rng):
    x = rng.normal(size=PEOPLE)
    middle, coef = rng.normal(0, PRIORS.threshold, 3), rng.normal(0, PRIORS.coef, 3)
    log_sd, scale = rng.normal(0, PRIORS.log_sd), rng.normal(0, PRIORS.scale, 2)
    cuts = np.r_[0, PRIORS.gap * np.abs(rng.standard_cauchy(2))].cumsum()
    cuts += middle[1] - cuts.mean()
    # The correlations of a Wishart matrix on D - 1 + 2 eta degrees of freedom follow LKJ(eta).
    wishart = stats.wishart.rvs(2 + 2 * PRIORS.lkj, np.eye(3), random_state=rng)
    corr = wishart / np.sqrt(np.outer(wishart.diagonal(), wishart.diagonal()))

    sd = np.exp([log_sd + scale[0] * x, scale[1] * x, 0 * x])
    latent = coef[:, None] * x + sd * rng.multivariate_normal(np.zeros(3), corr, PEOPLE).T
    blank, spanned = rng.random((3, PEOPLE)) < 0.25, rng.random(PEOPLE) < 0.3
    four, two = np.searchsorted(cuts, latent[1]), (latent[2] > middle[2]).astype(int)
    spanned &= np.isin(four, [1, 2])
    first = np.select([blank[1], spanned], [0, 1], four)
    last = np.select([blank[1], spanned], [3, 2], four)
    cells = [
        measured_cells(np.where(blank[0], np.nan, latent[0] - middle[0])),
        stage_cells(first, last, 4),
        stage_cells(two * ~blank[2], two | blank[2], 2),
    ]
    sample = TraitData(LAYOUT, Cells.join(cells), x[:, None], np.c_[np.ones(PEOPLE), x])

    truth = [middle[0], coef[0], log_sd, scale[0], *cuts, coef[1], scale[1], middle[2], coef[2]]
    return ranks(sample, PRIORS, [*truth, *corr[np.triu_indices(3, 1)]], rng)


def replicate_by_default(rng, link="probit"):
    """Two traits, so that the common factor is their correlation, which is uniform."""
    x, standard = rng.normal(size=PEOPLE), LINKS[link] and LINKS[link].standardised()
    blocks = [Block(k, 0, np.array([0]), np.arange(0), link=standard) for k in (3, 1)]
    r = rng.uniform(-1, 1)
    noise = rng.multivariate_normal([0, 0], [[1, r], [r, 1]], PEOPLE).T
    noise = LAWS[link].ppf(stats.norm.cdf(noise)) / LAWS[link].std()
    truth, cells = [], []
    for block, own in zip(blocks, noise, strict=True):
        slope = np.inf
        while rng.random() > np.exp(-((slope / 10) ** 2) / 2):  # the prior's normal tail
            slope = np.tan(np.arcsin(rng.uniform(-1, 1)))
        cuts = np.hypot(1, slope) * stats.norm.ppf(np.sort(rng.random(block.n_cuts)))
        stage = np.searchsorted(cuts, slope * x + own)
        cells.append(stage_cells(stage, stage, block.n_cuts + 1))
        truth += [*cuts, slope]
    sample = TraitData(
        Layout(tuple(blocks), 1, 0), Cells.join(cells), x[:, None], x[:, None][:, :0]
    )
    return ranks(sample, limen.TraitPriors(), [*truth, r], rng)


def ranks(sample, priors, truth, rng):
    options = TraitOptions(method="nuts", priors=priors, paced=True)
    margins = [fit_margin(sample, d, priors) for d in range(len(sample.layout))]
    point = approximate_posterior(sample, margins, options)
    problem, coordinates = trait_problem(sample, point, options, regular=False)
    sampler = limen.Sampler(chains=1, draws=300, target_accept=0.9, retries=0)
    names = [Name(str(k)) for k in range(len(point.free))]
    _, run = problem.sample(names, coordinates.natural, sampler, int(rng.integers(2**31)))
    return {k: (value, run.draws.values[..., k]) for k, value in enumerate(truth)}


MODELS = {"chosen": replicate} | {link: partial(replicate_by_default, link=link) for link in LINKS}


@pytest.fixture(scope="module", params=MODELS)
def collected(request, seed):
    return sbc.collect(MODELS[request.param], seed)


def test_ranks_are_uniform(collected):
    sbc.assert_uniform(collected)


def test_a_bias_of_half_an_sd_would_be_caught(collected):
    sbc.assert_a_bias_is_caught(collected)
