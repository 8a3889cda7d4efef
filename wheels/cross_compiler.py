"""Stan programs as executables that need nothing but the operating system, for any target.

The compiler is zig's Clang, which carries every target's C and C++ libraries. The sources are
those of limen's own CmdStan, with its copy of TBB linked in. Whatever is compiled is kept in
limen's cache under a hash of its inputs, so a second build compiles only what has changed.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from targets import Target

from limen.engine.compiler import OPTIMISE, source_digest, stanc
from limen.engine.toolchain import VERSION, cache_folder, find_toolchain, make_once

ZIG_VERSION = "0.17.1"
UV = os.environ.get("UV", "uv")
CACHE = cache_folder() / f"wheels-cmdstan-{VERSION}-zig-{ZIG_VERSION}"

# The compiler runs in CmdStan's folder, so no path of the machine gets into a key or a program.
MATH = "stan/lib/stan_math"
BOOST = f"{MATH}/lib/boost_1.87.0"
EIGEN = f"{MATH}/lib/eigen_3.4.0"
SUNDIALS = f"{MATH}/lib/sundials_6.1.1"
TBB = f"{MATH}/lib/tbb_2020.3"
RAPIDJSON = "stan/lib/rapidjson_1.1.0"

_COMMON = (
    *("-w", "-g0", "-O2", "-fomit-frame-pointer", "-ffunction-sections", "-fdata-sections"),
    "-ffp-contract=off",  # as CmdStan has it: Arm would otherwise round a * b + c differently
    *("-D__TBB_DYNAMIC_LOAD_ENABLED=0", "-D__TBB_SOURCE_DIRECTLY_INCLUDED=1", f"-I{TBB}/include"),
)
_STAN = (
    *("-std=c++17", "-D_REENTRANT", "-D_USE_MATH_DEFINES", "-DBOOST_DISABLE_ASSERTS"),
    "-DEIGEN_MPL2_ONLY",  # makes it an error to compile in any of Eigen's LGPL code
    *(f"-I{folder}" for folder in ("src", "stan/src", MATH, BOOST, EIGEN, RAPIDJSON)),
    *(f"-I{SUNDIALS}/include", f"-I{SUNDIALS}/src/sundials"),
)
_TBB = ("-std=c++14", "-D__TBB_BUILD=1", f"-I{TBB}/src", f"-I{TBB}/src/rml/include")
# TBB's own build writes this header.
_TBB_VERSION = '#define __TBB_VERSION_STRINGS(N) "static"\n#define __TBB_DATETIME "none"\n'
# stanc has the log density compiled once for an Eigen vector, which NUTS passes, and again for a
# std::vector, which only the search for a start does. The second is made to call the first.
_TWICE = (
    "std::ostream* pstream = nullptr) const {\n"
    "    return log_prob_impl<propto__, jacobian__>(params_r, params_i, pstream);"
)
_ONCE = """std::ostream* pstream = nullptr) const {
    Eigen::Matrix<T_, -1, 1> copy = stan::math::to_vector(params_r);
    return log_prob<propto__, jacobian__>(copy, pstream);"""


def zig_folder() -> Path:
    """Return where zig is, after installing it from its makers' package if need be."""
    install = [UV, "pip", "install", "--quiet", "--no-config", f"ziglang=={ZIG_VERSION}"]
    make_once(CACHE / "zig", lambda into: subprocess.run([*install, "--target", into], check=True))
    return CACHE / "zig" / "ziglang"


class CrossCompiler:
    """Compiles for one target."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.cmdstan = find_toolchain().cmdstan
        self.zig = zig_folder() / "zig"
        self.flags = [*_COMMON]
        self.flags += (
            ["-DUSE_WINTHREAD", "-D_WIN32_WINNT=0x0A00"] if target.is_windows else ["-DUSE_PTHREAD"]
        )
        if target.triple.startswith("x86_64"):
            self.flags += ["-mrtm"]  # TBB asks the processor before it uses these instructions

    def executables(self, programs: Sequence[Path], jobs: int) -> list[Path]:
        """Return the executable of each program, compiling `jobs` files at a time."""
        tbb = sorted((self.cmdstan / TBB / "src" / "tbb").glob("*.cpp"))
        tbb.remove(self.cmdstan / TBB / "src" / "tbb" / "tbb_bind.cpp")  # a library of its own
        tbb.append(self.cmdstan / TBB / "src" / "rml" / "client" / "rml_tbb.cpp")
        common = [self._main, *(partial(self._tbb, file) for file in tbb)]
        with ThreadPoolExecutor(jobs) as threads:
            shared = list(threads.map(lambda build: build(), common))
            return list(threads.map(lambda program: self._link(program, shared), programs))

    def _main(self) -> Path:
        arguments = [*self.flags, *_STAN, "-c", "src/cmdstan/main.cpp"]
        return self._cached("main.o", arguments, partial(self.run, arguments))

    def _tbb(self, file: Path) -> Path:
        arguments = [*self.flags, *_TBB, "-c", str(file.relative_to(self.cmdstan))]

        def build(output: Path) -> None:
            output.with_name("version_string.ver").write_text(_TBB_VERSION)
            self.run([*arguments, f"-I{output.parent}"], output)

        return self._cached(f"tbb-{file.stem}.o", [arguments, _TBB_VERSION], build)

    def _header(self) -> Path:
        """Precompile Stan's header, which takes longer than a small program does."""
        header = "stan/src/stan/model/model_header.hpp"
        arguments = [*self.flags, *_STAN, "-fpch-instantiate-templates", "-x", "c++-header", header]
        # Clang refuses the result once the headers have been moved or installed again.
        installed = self.cmdstan, (self.cmdstan / header).stat().st_ctime_ns
        return self._cached("header.pch", [arguments, installed], partial(self.run, arguments))

    def _model(self, program: Path) -> Path:
        arguments = [*self.flags, *_STAN, "-c"]

        def build(output: Path) -> None:
            source = output.with_suffix(".cpp")
            stanc(program, OPTIMISE, f"--o={source}")
            source.write_text(source.read_text().replace(_TWICE, _ONCE))
            self.run([*arguments, "-include-pch", self._header(), source], output)

        inputs = [arguments, OPTIMISE, _ONCE, source_digest(program)]
        return self._cached(f"{program.stem}.o", inputs, build)

    def _link(self, program: Path, shared: Sequence[Path]) -> Path:
        objects = [self._model(program), *shared]
        flags = [
            "-O2",
            "-s",
            "-Wl,-dead_strip" if "macos" in self.target.triple else "-Wl,--gc-sections",
        ]
        inputs = [flags, [file.name for file in objects]]
        name = program.stem + self.target.suffix
        return self._cached(name, inputs, partial(self.run, [*flags, *objects]))

    def _cached(self, name: str, inputs: object, build: Callable[[Path], None]) -> Path:
        """Return a file of the cache, building it unless it was built from the same inputs."""
        key = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
        path = CACHE / self.target.triple / f"{key}-{name}"

        def make(unfinished: Path) -> None:
            print(f"{self.target.triple}: {name}", file=sys.stderr)
            # zig goes by the ending of the output's name.
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                build(Path(folder, name))
                Path(folder, name).replace(unfinished)

        make_once(path, make)
        return path

    def run(self, arguments: Sequence[str | Path], output: Path) -> None:
        """Call the compiler, or the linker."""
        caches = {
            "ZIG_GLOBAL_CACHE_DIR": str(CACHE / "libraries"),  # each target's libc++, built once
            "ZIG_LOCAL_CACHE_DIR": str(output.parent),  # its second copy of the output
        }
        command = [self.zig, "c++", "-target", self.target.triple, *arguments, "-o", output]
        subprocess.run(command, cwd=self.cmdstan, env=os.environ | caches, check=True)
