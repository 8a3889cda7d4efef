import numpy as np
import pytest
from draw_tools import assert_moments
from engine_tools import NORMAL, normal_data

from limen import InputError, Sampler
from limen.engine.cores import as_worker
from limen.inference.estimates import Draws
from limen.inference.names import Name
from limen.inference.nuts import WHITENED, run_nuts


def run(data=None, seed=1, keep=("x",), **sampler):
    return run_nuts(
        NORMAL,
        normal_data(**data or {}),
        start=lambda rng: {"x": rng.normal(size=2)},
        keep=keep,
        report=lambda kept: Draws([Name("a"), Name("b")], kept["x"]),
        sampler=Sampler(**sampler),
        seed=seed,
        first=WHITENED,
    )


def test_draws_follow_the_target_at_the_first_try():
    posterior = run({"spread": [1, 2]})
    x = posterior.variables["x"]
    assert x.shape == (4, 1000, 2)
    assert_moments(x, [1, -2], [1, 2])
    assert posterior.diagnostics.converged
    assert posterior.settings.metric == "unit_e"
    density = -0.5 * (((x - [1, -2]) / [1, 2]) ** 2).sum(axis=-1)
    np.testing.assert_allclose(posterior.draws.stats["lp"], density, atol=1e-7)


def test_only_kept_variables_come_back_and_in_their_shapes():
    variables = run({"n_latent": 30}, keep=["x", "grid"]).variables
    assert set(variables) == {"x", "grid"}
    np.testing.assert_array_equal(
        variables["grid"][2, 7], [[11, 12, 13], [21, 22, variables["x"][2, 7, 1]]]
    )
    assert run(keep=["x", "latent"]).variables["latent"].shape == (4, 1000, 0)


def test_draws_depend_on_the_seed_and_not_on_the_cores():
    first = run(seed=None, cores=1)
    np.testing.assert_array_equal(run(seed=first.seed, cores=3).draws["a"], first.draws["a"])
    assert not np.any(run(seed=first.seed + 1).draws["a"] == first.draws["a"])
    assert len(set(first.draws["a"][:, -1, 0])) == 4


def test_poor_whitening_is_mended_by_adapting():
    data = {"spread": [0.002, 30]}
    assert "ESS of b" in str(run(data, retries=0).diagnostics)
    posterior = run(data)
    assert posterior.diagnostics.converged
    assert posterior.settings.metric == "diag_e"
    assert_moments(posterior.variables["x"], [1, -2], data["spread"])


def test_divergences_raise_the_acceptance_rate_and_are_reported_if_they_stay():
    posterior = run({"n_latent": 3, "funnel": 4}, draws=300, warmup=200, retries=1)
    assert posterior.settings.target_accept == 0.95
    assert posterior.diagnostics.divergences == posterior.draws.stats["diverging"].sum() > 0
    assert not posterior.diagnostics.converged


def test_what_the_user_sets_is_never_changed():
    posterior = run(chains=2, draws=50, warmup=60, target_accept=0.7, max_depth=3)
    assert posterior.draws["a"].shape == (2, 50, 1)
    assert (posterior.settings.warmup, posterior.settings.target_accept) == (60, 0.7)
    assert posterior.draws.stats["tree_depth"].max() <= 3
    assert not posterior.diagnostics.converged


def test_a_long_run_says_so_once(capsys, monkeypatch):
    monkeypatch.setattr("limen.engine.progress.Progress.forecast", lambda *_: 1234)
    run()
    assert capsys.readouterr().err == "Sampling will take roughly 20 minutes.\n"
    run(progress=False)
    assert capsys.readouterr().err == ""


def test_progress_is_shown_when_asked_but_never_by_a_worker(capsys):
    run(progress=True)
    assert "/4600" in capsys.readouterr().err
    run()
    with as_worker():
        run(progress=True)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chains": 0}, "chains must be a whole number, 1 or more, not 0"),
        ({"draws": 10.5}, "draws must be a whole number, 1 or more, not 10.5"),
        ({"cores": True}, "cores must be a whole number"),
        ({"target_accept": 95}, "target_accept must lie between 0 and 1, such as 0.95, not 95"),
        ({"seed": -1}, "seed must be a whole number, 0 or more, not -1"),
        ({"seed": "1"}, "seed must be a whole number"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(InputError, match=message):
        run(**arguments)
