import http.server
import platform
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from engine_tools import NORMAL, all_ended, descendants, normal_data, python, wait_for

import limen
from limen import StanError
from limen.cli.main import main
from limen.engine import compiler
from limen.engine.compiler import compile_program, source_digest
from limen.engine.toolchain import find_toolchain
from limen.resources import STAN

pytestmark = pytest.mark.usefixtures("no_own_cmdstan")


@pytest.fixture
def no_own_cmdstan(monkeypatch):
    monkeypatch.delenv("CMDSTAN", raising=False)


@pytest.mark.slow
def test_an_empty_cache_with_an_odd_name_survives_kills_and_a_race(tmp_path, monkeypatch):
    odd = tmp_path / "Zoë's files, (a=b) & $c #1: 100%"
    (odd / "tmp").mkdir(parents=True)
    monkeypatch.setenv("LIMEN_CACHE", str(odd / "cache"))
    monkeypatch.setenv("TMPDIR", str(odd / "tmp"))
    monkeypatch.setenv("CXXFLAGS", "--meant-for-another-compiler")
    # The manual's example is run here, where a compilation is needed anyway.
    page = (Path(__file__).parents[2] / "docs" / "own-programs.md").read_text()
    blocks = dict(re.findall(r"(?s)```(\w+)\n(.*?)```", page))
    (odd / "the model.stan").write_text(blocks["stan"])
    (odd / "rate.stan").write_text('#include "the model.stan"\n')
    code = blocks["py"] + "print(tree.posterior.next_count.dtype)"

    def start():
        return python(code, cwd=odd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def kill_when(condition, racers):
        wait_for(lambda: any(map(condition, racers)))
        children = [child for racer in racers for child in descendants(racer)]
        for racer in racers:
            racer.kill()
        wait_for(lambda: all_ended(children), patience=30)
        return "".join(racer.communicate()[1] for racer in racers)

    kill_when(lambda racer: list(odd.glob("cache/*.part/downloads/*")), [start()])
    messages = kill_when(lambda racer: descendants(racer, "cc1plus"), [start(), start()])
    installing, compiling = sorted(messages.splitlines(keepends=True), reverse=True)
    assert installing.startswith("Installing CmdStan 2.39.0")
    assert "210 MB" in installing

    racers = [start(), start()]
    printed, messages = zip(*(racer.communicate() for racer in racers), strict=True)
    assert printed == ("2.0\nint64\n",) * 2, messages
    assert "".join(messages) == compiling == "Compiling rate.stan, once (up to a minute).\n"
    shutil.rmtree(odd)  # a gigabyte


def test_setup_says_where_cmdstan_is(capsys):
    assert main(["setup", "--no-compile"]) == 0
    assert f"CmdStan:  {find_toolchain().cmdstan}" in capsys.readouterr().out


def test_only_limens_own_programs_are_optimised():
    assert compiler._flags(STAN / "counts.stan") == ("--O1",)
    assert compiler._flags(NORMAL) == ()


def test_the_key_follows_the_text_of_what_is_included_and_nothing_else(tmp_path):
    files = {
        "a.stan": '#include "b c.stan" // first\n',
        "b c.stan": "  #include sub/d.stan\n",
        "sub/d.stan": "// #include a.stan\n",
        "unused.stan": "",
    }
    (tmp_path / "sub").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for name, text in files.items():
        before = source_digest(tmp_path / "a.stan")
        (tmp_path / name).write_text(text + "// changed")
        assert (source_digest(tmp_path / "a.stan") == before) == (name == "unused.stan")


def test_includes_are_found_above_a_program_and_among_limens_own(tmp_path):
    (folder := tmp_path / "Zoë's, files" / "a" / "b").mkdir(parents=True)
    (folder.parents[1] / "up.stan").write_text("real up;\n")
    (folder / "p.stan").write_text(
        "functions {\n#include probit.stanfunctions\n}\nparameters {\n#include ../../up.stan\n}"
    )
    assert list(compiler.declarations(folder / "p.stan")["parameters"]) == ["up"]


def test_a_copy_of_a_program_is_not_compiled_again(tmp_path):
    copy = shutil.copyfile(NORMAL, tmp_path / "copy.stan")
    assert compile_program(copy) == compile_program(NORMAL)


def test_invalid_stan_is_reported_with_its_line(tmp_path):
    (tmp_path / "bad.stan").write_text("model {\n  x ~ normal(0, 1);\n}")
    with pytest.raises(StanError, match=r"(?s)bad\.stan is not valid Stan.*line 2.*x"):
        compile_program(tmp_path / "bad.stan")


def test_a_users_own_cmdstan_is_used(tmp_path, monkeypatch):
    # Real stanc and make, with a makefile whose one rule spares the test a compilation.
    cached, executable = find_toolchain(), compile_program(NORMAL)
    own = tmp_path / "cmdstan"
    (own / "bin").mkdir(parents=True)
    (own / "bin" / "stanc").symlink_to(cached.stanc)
    (own / "makefile").write_text('%: %.hpp\n\tcp "$$BUILT" $@\n\techo built >> log\n')
    monkeypatch.setenv("CMDSTAN", str(own))
    monkeypatch.setenv("MAKE", cached.make[0])
    monkeypatch.setenv("BUILT", str(executable))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(cached.programs.parent / "lib"))
    monkeypatch.setenv("LIMEN_CACHE", str(tmp_path / "cache"))
    for _ in range(2):
        assert limen.sample(NORMAL, normal_data(), seed=1).attrs["converged"]
    assert (own / "log").read_text() == "built\n"
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["programs"]

    (own / "make").mkdir()
    (own / "make" / "local").write_text("O=2")
    compile_program(NORMAL)
    assert (own / "log").read_text() == "built\nbuilt\n"


def test_cmdstan_set_to_something_else(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    with pytest.raises(StanError, match=r"not a built CmdStan.*or unset CMDSTAN"):
        find_toolchain()


@pytest.mark.parametrize(("system", "machine"), [("FreeBSD", "x86_64"), ("Windows", "ARM64")])
def test_a_platform_without_a_package(system, machine, tmp_path, monkeypatch):
    monkeypatch.setenv("LIMEN_CACHE", str(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(StanError, match=f"no CmdStan package for {system} on {machine}.*set CMD"):
        find_toolchain()


def test_on_windows_make_is_given_no_path_with_the_users_name(tmp_path, monkeypatch):
    prefix = tmp_path / "Zoë Smith" / "cmdstan-2.39.0-windows-amd64"
    (prefix / "Library" / "bin" / "cmdstan").mkdir(parents=True)
    monkeypatch.setenv("LIMEN_CACHE", str(prefix.parent))
    monkeypatch.setenv("SYSTEMROOT", "C:/Windows")
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    monkeypatch.setattr(platform, "machine", lambda: "AMD64")
    toolchain = find_toolchain()
    with toolchain.build_space() as work:
        goal = toolchain.path_for_make(work.folder / "model.exe")
        assert toolchain.cmdstan / goal == work.folder / "model.exe"
    assert not re.search("Zoë| ", "".join([goal, *toolchain.make[1:]]))


def test_a_channel_that_fails(tmp_path, monkeypatch):
    class NotFound(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        do_HEAD = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LIMEN_CHANNEL", f"http://127.0.0.1:{server.server_port}/channel")
        monkeypatch.setenv("LIMEN_CACHE", str(tmp_path))
        with pytest.raises(StanError, match=r"(?s)Could not install CmdStan.*Check the network"):
            find_toolchain()
        server.shutdown()
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_a_cache_that_cannot_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LIMEN_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(StanError, match=r"Cannot write to limen's cache.*Set LIMEN_CACHE"):
        find_toolchain()
