"""Real wheels, installed as their users would. .ci/wheels builds them and runs these tests."""

from pathlib import Path

import pytest
from targets import TARGETS
from wine import Wine


def pytest_addoption(parser):
    parser.addoption("--wheels", type=Path, default=Path("dist"), help="the folder of the wheels")


def wheels_in(config):
    folder = config.getoption("wheels").resolve()
    return {
        name: wheel
        for name, target in TARGETS.items()
        for wheel in folder.glob(f"*{target.tag}.whl")
    }


def pytest_generate_tests(metafunc):
    built = list(wheels_in(metafunc.config))
    if "target" in metafunc.fixturenames:
        metafunc.parametrize("target", built)
    if "runnable_target" in metafunc.fixturenames:
        metafunc.parametrize("runnable_target", [name for name in built if "macos" not in name])


@pytest.fixture(scope="session")
def wheels(pytestconfig):
    """The wheel of each target that was built."""
    return wheels_in(pytestconfig)


@pytest.fixture(scope="session")
def wine(tmp_path_factory, wheels):
    wine = Wine(tmp_path_factory.mktemp("windows"))
    wine.create()
    wine.boot()
    try:
        wine.install(wheels["windows-x86_64"])
        yield wine
    finally:
        wine.shut_down()
