import logging
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from engine_tools import NORMAL, all_ended, descendants, normal_data, python, wait_for

from limen import StanError
from limen.engine.chains import Settings, read_draws, run_chains
from limen.engine.compiler import compile_program
from limen.engine.cores import time_limit

SHORT = Settings(warmup=150, draws=1000, target_accept=0.8, max_depth=8, metric="unit_e")
# These chains print nothing and write nothing, so no broken pipe or missing file can end them.
ENDLESS = (
    "import limen, os, signal, sys, time\n"
    "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    "def sample(warmup=10**9):\n"
    "    sampler = limen.Sampler(warmup=warmup, cores=2)\n"
    f"    limen.sample({str(NORMAL)!r}, {normal_data()}, sampler=sampler)\n"
)


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The folder for temporary files, in which no test may leave a workspace."""
    compile_program(NORMAL)
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.glob("limen-*"))


def run(data=None, executable=None, seed=1, cores=2, progress=False, **settings):
    return run_chains(
        executable or compile_program(NORMAL),
        normal_data(**data or {}),
        [{"x": [chain, 0]} for chain in range(4)],
        replace(SHORT, **settings),
        keep=["x"],
        seed=seed,
        cores=cores,
        progress=progress,
    )


def wrapped(folder, code):
    """Return an executable that runs some Python before each chain of the real program."""
    path, real = folder / "Zoë's files, (a=b) & $c" / "model", str(compile_program(NORMAL))
    path.parent.mkdir()
    path.write_text(
        f"#!{sys.executable}\nimport os, resource, signal, sys\n"
        f"if 'method=sample' in sys.argv: {code}\nos.execv({real!r}, sys.argv)\n"
    )
    path.chmod(0o755)
    return path


def test_draws_depend_on_the_seed_and_not_on_cores_or_progress():
    first = run(cores=1)["x"]
    np.testing.assert_array_equal(run(cores=3, progress=True)["x"], first)
    assert not np.array_equal(run(seed=2)["x"], first)
    assert len({chain.tobytes() for chain in first}) == 4


@pytest.mark.slow
def test_threads_sample_at_once_in_silence(capfd, caplog):
    caplog.set_level(logging.DEBUG, "cmdstanpy")
    funnel = {"n_latent": 3, "funnel": 4}  # cmdstanpy would log its divergences
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda seed: run(funnel, seed=seed)["x"], range(4)))
    for seed, draws in enumerate(together):
        np.testing.assert_array_equal(run(funnel, seed=seed)["x"], draws)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records
    assert not logging.getLogger("cmdstanpy").disabled


def test_progress_moves_within_a_chain_and_stays_off_standard_output(capsys):
    with pytest.raises(TimeoutError), time_limit(2):
        run(progress=True, draws=10**8)
    printed = capsys.readouterr()
    assert printed.out == ""
    last = printed.err.rpartition("/400000600")[0].split()[-1]
    assert 150 < int(last) < 10**8


def test_stans_own_complaint_is_passed_on(capfd):
    with pytest.raises(StanError, match=r"spread\[2\] is -1.*greater than or equal to 0"):
        run({"spread": [1, -1]})
    with pytest.raises(StanError, match=r"(?s)Rejecting initial value.*Initialization"):
        run({"spread": [1, 0]})
    assert capfd.readouterr() == ("", "")


def test_a_chain_that_is_killed_stops_the_others_and_no_more_start(tmp_path):
    code = (
        f"open({str(tmp_path)!r} + '/' + sys.argv[1], 'w').close(); "
        "'id=2' in sys.argv and os.kill(os.getpid(), signal.SIGKILL)"
    )
    with pytest.raises(StanError, match="Stan stopped: Killed"):
        run(executable=wrapped(tmp_path, code), warmup=2 * 10**9)
    assert {file.name for file in tmp_path.glob("id=*")} <= {"id=1", "id=2"}


def test_a_program_that_cannot_run(tmp_path):
    (tmp_path / "model").touch()
    with pytest.raises(StanError, match=r"could not start: cannot run .*Permission denied"):
        run(executable=tmp_path / "model")


def test_a_time_limit_stops_the_chains():
    with pytest.raises(TimeoutError), time_limit(0.2):
        run(warmup=2 * 10**9)


@pytest.mark.parametrize("room", [0, 20_000])
def test_a_disk_that_fills_is_named(room, tmp_path, scratch):
    # Python ignores SIGXFSZ and so does the chain, whose writes then fail as on a full disk.
    code = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    with pytest.raises(StanError, match=f"Is the disk of {scratch} full"):
        run(executable=wrapped(tmp_path, code))


def test_columns_after_the_kept_ones_are_not_parsed(tmp_path):
    path = tmp_path / "draws.csv"
    longest = "-1.23456789e-308"
    path.write_text("# note\nlp__,x,latent.1\n" + f"{longest},{longest},not a number\n" * 2)
    assert read_draws(path, ["x"], 2)["x"].tolist() == [float(longest)] * 2


def test_output_cut_short_is_not_taken_for_a_result(tmp_path):
    path = tmp_path / "draws.csv"
    path.write_text("lp__,x\n1,2.5\n1,2")
    with pytest.raises(StanError, match=r"wrote 1 of 2 draws\. Is the disk .* full"):
        read_draws(path, ["x"], 2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_chain_or_scratch_file_outlives_python(stop, scratch):
    with python(ENDLESS + "sample()", stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(descendants(process, "method=sample")) == 2)
        children = descendants(process)
        assert list(scratch.glob("limen-*"))
        process.send_signal(stop)
    wait_for(lambda: all_ended(children), patience=30)


@pytest.mark.slow
def test_an_interrupted_python_that_lives_on_has_no_chains_and_can_sample_again(scratch):
    code = "try: sample()\nexcept KeyboardInterrupt: print(flush=True); input(); sample(150)"
    with python(ENDLESS + code, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        wait_for(lambda: len(descendants(process, "method=sample")) == 2)
        process.send_signal(signal.SIGINT)
        process.stdout.readline()
        assert not descendants(process, "method=sample")
        assert not list(scratch.glob("limen-*"))
        process.communicate(b"\n")
    assert process.returncode == 0


@pytest.mark.slow
def test_a_forked_child_does_not_keep_its_parents_chains_alive():
    code = "sample(150)\nif pid := os.fork(): print(pid, flush=True); sample()\ntime.sleep(600)"
    with python(ENDLESS + code, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        fork = int(process.stdout.readline())
        try:
            wait_for(lambda: len(descendants(process, "method=sample")) == 2)
            others = [child for child in descendants(process) if child.pid != fork]
            process.kill()
            wait_for(lambda: all_ended(others), patience=30)
        finally:
            os.kill(fork, signal.SIGKILL)
