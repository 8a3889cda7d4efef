"""The licence notices of all that is compiled into the programs."""

from itertools import takewhile
from pathlib import Path

from cross_compiler import EIGEN, MATH, RAPIDJSON, SUNDIALS, TBB, CrossCompiler

from limen.engine.toolchain import VERSION

_PREFACE = f"""\
The executables in limen/programs hold code from the works below, unmodified. The source of all but
the C and C++ libraries, Eigen's included, is in the release of CmdStan {VERSION}:
https://github.com/stan-dev/cmdstan/releases/tag/v{VERSION}
That of the C and C++ libraries is in zig: https://ziglang.org/download/
"""
_LICENCE = Path(__file__).resolve().parents[1] / "LICENSE"


def notices(compiler: CrossCompiler) -> str:
    """Return the text that goes with a target's programs."""
    cmdstan, zig = compiler.cmdstan, compiler.zig.parent
    eigen = ("README", "MPL2", "BSD", "MINPACK", "APACHE")
    files = {
        "CmdStan": [cmdstan / "LICENSE"],
        "Stan": [cmdstan / "stan" / "LICENSE.md"],
        "The Stan Math Library": [cmdstan / MATH / "LICENSE.md"],
        "Boost": [cmdstan / MATH / "licenses" / "boost-license.txt"],
        "Eigen": [cmdstan / EIGEN / f"COPYING.{part}" for part in eigen],
        "SUNDIALS": [cmdstan / SUNDIALS / "LICENSE"],
        "Threading Building Blocks, copyright Intel Corporation": [cmdstan / TBB / "LICENSE"],
        "LLVM's libc++": [zig / "lib" / "libcxx" / "LICENSE.TXT"],
        "LLVM's libc++abi": [zig / "lib" / "libcxxabi" / "LICENSE.TXT"],
        "LLVM's libunwind": [zig / "lib" / "libunwind" / "LICENSE.TXT"],
        "zig's runtime library": [zig / "LICENSE"],
        "musl, from which that derives": [zig / "lib" / "libc" / "musl" / "COPYRIGHT"],
    }
    if compiler.target.is_windows:
        files["MinGW-w64"] = [zig / "lib" / "libc" / "mingw" / "COPYING"]
    elif "linux" in compiler.target.triple:
        files["glibc's start-up code"] = [zig / "lib" / "libc" / "glibc" / "LICENSES"]
    texts = {work: "\n".join(map(_read, paths)) for work, paths in files.items()}
    texts["RapidJSON"] = _rapidjson(cmdstan / RAPIDJSON / "rapidjson" / "rapidjson.h")
    rule = "=" * 80
    return _PREFACE + "".join(f"\n{rule}\n{work}\n{rule}\n\n{text}" for work, text in texts.items())


def _rapidjson(header: Path) -> str:
    """CmdStan has only the notice in its headers, which names the MIT licence: limen's own."""
    notice = takewhile(lambda line: line.startswith("//"), _read(header).splitlines())
    terms = _read(_LICENCE)
    return "\n".join([*(line[3:] for line in notice), "", terms[terms.index("Permission is") :]])


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
