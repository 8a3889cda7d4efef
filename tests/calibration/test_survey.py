"""Design-based intervals and checks, over repeated stratified cluster samples."""

import numpy as np
import pandas as pd
import pytest
from count_tools import cluster_sample
from draw_tools import assert_share

import limen
from benchmarks.bench_ordinal import ordinal_cluster_samples

pytestmark = pytest.mark.slow

# With so many, 0.93 and 0.97 are four standard errors from 0.95.
SAMPLES = 2000
TRUTH = pd.Series(
    {
        "coef[Intercept]": 0.6,
        "coef[x]": 0.3,
        "coef[urban]": 0.4,
        "dispersion": 2,
        "mean": np.exp(0.6) * np.exp(0.3 * np.arange(-1, 2)).mean() * (1 + np.exp(0.4)) / 2,
    }
)


def test_intervals_cover_and_the_check_holds_its_size(seed):
    design = limen.Survey(weights="w", strata="stratum", clusters="psu")
    covered, p_values = [], []
    for rng in np.random.default_rng(seed).spawn(SAMPLES):
        table = cluster_sample(rng, strata=30, size=20)
        fit = limen.fit_counts("y ~ x + urban", table, family="negative_binomial", survey=design)
        summary = fit.summary()
        covered.append((summary["lower"] < TRUTH) & (summary["upper"] > TRUTH))
        p_values.append(fit.check().p_value)
    coverage = pd.DataFrame(covered).mean()
    assert coverage.between(0.93, 0.97).all(), coverage
    assert 0.02 < np.mean(np.less(p_values, 0.05)) < 0.07


def test_ordinal_intervals_cover_and_the_test_of_parallel_slopes_holds_its_size(seed):
    covered, rejected = ordinal_cluster_samples(SAMPLES // 4, seed)
    assert_share(covered, 0.94, 0.96)
    assert_share(rejected, 0.04, 0.06)
