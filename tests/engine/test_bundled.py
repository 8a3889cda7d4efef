"""Finding the programs of a wheel. wheels/tests runs real wheels."""

import shutil

import pytest

from limen import StanError
from limen.cli.main import main
from limen.engine import compile_program, compiler
from limen.resources import STAN


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """A wheel's folder of programs, on a machine where any use of CmdStan is an error."""
    (folder := tmp_path / "programs").mkdir()
    for program in STAN.rglob("*.stan"):
        (folder / compiler.bundled_name(program)).touch()
    monkeypatch.setattr(compiler, "PROGRAMS", folder)
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "absent"))
    return folder


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    folder = shutil.copytree(STAN, tmp_path / "stan")
    monkeypatch.setattr(compiler, "STAN", folder)
    return folder


def test_each_program_has_its_own_and_needs_no_cmdstan(programs, capsys):
    found = [compile_program(program) for program in STAN.rglob("*.stan")]
    assert sorted(found) == sorted(programs.iterdir())
    assert main(["setup"]) == 0
    assert "CmdStan:  not needed" in capsys.readouterr().out


@pytest.mark.parametrize("edited", ["traits.stan", "functions/probit.stanfunctions"])
def test_an_edited_program_is_compiled_instead(edited, checkout):
    with (checkout / edited).open("a") as file:
        file.write("// edited\n")
    with pytest.raises(StanError, match="not a built CmdStan"):
        compile_program(checkout / "traits.stan")


def test_windows_line_endings_are_no_edit(checkout, programs):
    for file in checkout.rglob("*.*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert compile_program(checkout / "traits.stan").parent == programs
