"""An automatic fit says how far it has come."""

import limen


def test_each_step_is_announced_with_a_rising_share():
    told = []
    table = limen.datasets.auricular_simulated()[["Age", "ST"]]
    limen.fit_age_model(table, age="Age", progress=lambda *step: told.append(step))
    steps, shares = zip(*told, strict=True)
    assert (steps[0], steps[-1]) == ("Reading the table", "Cross-validating")
    assert list(shares) == sorted(set(shares))
    assert 0 == shares[0] < shares[-1] < 1
