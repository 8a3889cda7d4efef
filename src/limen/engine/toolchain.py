"""Finding CmdStan, and installing it with a compiler on first use."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from limen.engine.processes import Workspace, workspace
from limen.errors import StanError

VERSION = "2.39.0"
EXE = ".exe" if sys.platform == "win32" else ""
# traits.stan takes empty slices at the end of a vector. 2.37 compiles them, and fails when it runs.
_OLDEST = (2, 38)
_OWN_CMDSTAN = (
    "install CmdStan yourself (https://mc-stan.org/docs/cmdstan-guide/installation.html) "
    "and set CMDSTAN to its folder"
)
_PLATFORMS = {
    "Linux": ("x86_64", "aarch64"),
    "Darwin": ("x86_64", "arm64"),
    "Windows": ("AMD64",),
}


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan, how to call its makefile, and where its compiled programs are kept."""

    cmdstan: Path
    version: str | None  # None if its makefile does not say
    make: tuple[str, ...]
    environment: dict[str, str]
    programs: Path
    identity: str  # changes when the same source would compile to something else

    @property
    def stanc(self) -> Path:
        """The Stan compiler."""
        return self.cmdstan / "bin" / f"stanc{EXE}"

    def build_space(self) -> AbstractContextManager[Workspace]:
        """Return a workspace whose name make can take."""
        # Windows keeps temporary files under the user's name, and has no /tmp to turn to.
        return workspace(self.cmdstan if platform.system() == "Windows" else None)

    def path_for_make(self, path: Path) -> str:
        """Return a path in a `build_space`, as the makefile is to be given it."""
        inside = path.is_relative_to(self.cmdstan)
        return (path.relative_to(self.cmdstan) if inside else path).as_posix()

    def run_make(self, work: Workspace, arguments: Sequence[str | Path], failure: str) -> None:
        """Run CmdStan's makefile."""
        environment = self.environment | {"TMPDIR": self.path_for_make(work.folder)}
        work.run([*self.make, "--silent", *arguments], failure, cwd=self.cmdstan, env=environment)


def cache_folder() -> Path:
    """Return limen's cache: ``LIMEN_CACHE``, or the platform's place for the user's caches."""
    from platformdirs import user_cache_path

    folder = os.environ.get("LIMEN_CACHE") or user_cache_path("limen", appauthor=False)
    return Path(folder).expanduser().resolve()


def find_toolchain() -> Toolchain:
    """Return the CmdStan that ``CMDSTAN`` names, or else limen's own, installed if need be."""
    if own := os.environ.get("CMDSTAN"):
        return _users_toolchain(Path(own).expanduser().resolve())
    prefix = cache_folder() / f"cmdstan-{VERSION}-{platform.system()}-{platform.machine()}".lower()
    make_once(prefix, _install)
    return _windows_toolchain(prefix) if platform.system() == "Windows" else _unix_toolchain(prefix)


def precompile_header() -> None:
    """Make later compilations a quarter quicker, for 1 GB of disk and most of the time of one."""
    if os.environ.get("CMDSTAN") or platform.system() != "Linux":
        return  # a user's CmdStan does this by itself, and only GCC finds the result unaided
    toolchain = find_toolchain()
    header = "stan/src/stan/model/model_header.hpp"

    def build(target: Path) -> None:
        print("Precompiling Stan's header, once.", file=sys.stderr)
        output = target.relative_to(toolchain.cmdstan)
        rule = f"--eval=header: ; $(COMPILE.cpp) {header} -o {output}"
        with workspace() as work:
            toolchain.run_make(work, [rule, "header"], "Could not precompile Stan's header")

    make_once(toolchain.cmdstan / f"{header}.gch", build)


def make_once(path: Path, make: Callable[[Path], None]) -> None:
    """Create a file or folder of the cache unless it is there, whoever else is trying to.

    `make` writes to another name, which is renamed last: what exists is complete.
    """
    if path.exists():
        return
    from filelock import FileLock

    unfinished = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f"{path.name}.lock")):
            if not path.exists():
                make(unfinished)
                unfinished.replace(path)
    except OSError as error:
        raise StanError(
            f"Cannot write to limen's cache, {cache_folder()}: {error.strerror}. "
            "Set LIMEN_CACHE to a folder with 2 GB free."
        ) from error


def _users_toolchain(cmdstan: Path) -> Toolchain:
    if not (cmdstan / "makefile").is_file() or not (cmdstan / "bin" / f"stanc{EXE}").is_file():
        raise StanError(
            f"CMDSTAN is set to {cmdstan}, which is not a built CmdStan. Run `make build` there, "
            "or unset CMDSTAN and limen will install its own."
        )
    settings = [cmdstan / "makefile", cmdstan / "make" / "local"]  # the first holds the version
    flags = sorted(
        (name, value)
        for name, value in os.environ.items()
        # cmdstanpy sets STAN_NUM_THREADS whenever it samples, and the build does not read it.
        if name.startswith(("CXX", "STAN_")) and name != "STAN_NUM_THREADS"
    )
    return Toolchain(
        cmdstan=cmdstan,
        version=_checked_version(cmdstan),
        make=(os.environ.get("MAKE", "make"),),
        environment=dict(os.environ),
        programs=cache_folder() / "programs",
        identity=repr((str(cmdstan), flags, [p.read_bytes() for p in settings if p.exists()])),
    )


def _checked_version(cmdstan: Path) -> str | None:
    """Return the version that a CmdStan's makefile gives, or raise StanError if it is too old."""
    makefile = (cmdstan / "makefile").read_text(errors="replace")
    found = re.search(r"(?m)^CMDSTAN_VERSION\s*:?=\s*((\d+)\.(\d+)\S*)", makefile)
    if found and (int(found[2]), int(found[3])) < _OLDEST:
        raise StanError(
            f"CMDSTAN is set to {cmdstan}, which is CmdStan version {found[1]}, and limen needs "
            f"{_OLDEST[0]}.{_OLDEST[1]} or later. Upgrade it, or unset CMDSTAN and limen will "
            "install its own. Activating a conda environment that has CmdStan sets CMDSTAN."
        )
    return found[1] if found else None


def _unix_toolchain(prefix: Path) -> Toolchain:
    if platform.system() == "Darwin":
        compiler, origin, link_flags = "clang++", "@loader_path", ""
    else:
        target = f"{platform.machine()}-conda-linux-gnu"
        compiler, origin = f"{target}-c++", "$$ORIGIN"
        # GCC finds its linker, and a plugin, by absolute paths that a : or a % would break.
        link_flags = f"-B../../{target}/bin -fno-use-linker-plugin"
    # Every path is relative, to CmdStan's folder or to the program, so the cache can be anywhere.
    return Toolchain(
        cmdstan=prefix / "bin" / "cmdstan",
        version=VERSION,
        make=(
            str(prefix / "bin" / "make"),
            f"CXX=../{compiler}",
            "TBB_INC=../../include",
            "TBB_LIB=../../lib",
            f"LDFLAGS_TBB_RPATH=-Wl,-rpath,'{origin}/../lib'",
        ),
        # The user's CXXFLAGS, STAN_THREADS and the like are meant for some other compiler.
        environment={"PATH": os.environ.get("PATH", os.defpath), "LDFLAGS": link_flags},
        programs=prefix / "programs",
        identity=VERSION,
    )


def _windows_toolchain(prefix: Path) -> Toolchain:
    """conda-forge's CmdStan for Windows comes with MinGW's GCC, and with MSYS2's make and shell."""
    binaries, shell = prefix / "Library" / "bin", prefix / "Library" / "usr" / "bin"
    system = Path(os.environ["SYSTEMROOT"])
    return Toolchain(
        cmdstan=binaries / "cmdstan",
        version=VERSION,
        make=(
            str(shell / "make.exe"),
            "CXX=x86_64-w64-mingw32-g++",
            # Naming the TBB that is already built keeps make from building it again.
            "TBB_INC=stan/lib/stan_math/lib/tbb_2020.3/include",
            "TBB_LIB=stan/lib/stan_math/lib/tbb",
        ),
        environment={
            "PATH": os.pathsep.join(map(str, [binaries, shell, system / "System32"])),
            "SYSTEMROOT": str(system),
            "OS": "Windows_NT",
        },
        programs=binaries,  # Windows looks first beside a program for its DLLs, which are here
        identity=VERSION,
    )


def _install(prefix: Path) -> None:
    if platform.machine() not in _PLATFORMS.get(platform.system(), ()):
        raise StanError(
            f"There is no CmdStan package for {platform.system()} on {platform.machine()}: "
            f"{_OWN_CMDSTAN}."
        )
    print(
        f"Installing CmdStan {VERSION} and a C++ compiler, once, into {prefix.parent} "
        "(210 MB to download, 1 GB on disk).",
        file=sys.stderr,
    )
    shutil.rmtree(prefix, ignore_errors=True)  # what a killed installation left
    script = Path(__file__).with_name("download.py")
    try:
        with workspace() as work:
            work.run([sys.executable, "-P", script, VERSION, prefix], "Could not install CmdStan")
    except StanError as error:
        shutil.rmtree(prefix, ignore_errors=True)
        advice = f"Check the network and the free disk space and try again, or {_OWN_CMDSTAN}."
        raise StanError(f"{error}\n{advice}") from error
