"""Build limen's wheel for one platform, with every Stan program in it compiled.

Any target can be built on Linux: uv run python wheels/build.py windows-x86_64 -o dist
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from cross_compiler import UV, CrossCompiler
from notices import notices
from targets import TARGETS, Target

from limen.engine import usable_cores
from limen.engine.compiler import bundled_name
from limen.resources import PROGRAMS, STAN

ROOT = Path(__file__).resolve().parents[1]
_WHEEL = (UV, "tool", "run", "--quiet", "wheel>=0.45,<1")


def build_wheel(target: Target, output: Path, jobs: int) -> Path:
    """Add the programs to the plain wheel, and tag it for their platform."""
    programs = sorted(STAN.rglob("*.stan"))
    compiler = CrossCompiler(target)
    executables = compiler.executables(programs, jobs)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        _run(UV, "build", "--quiet", "--wheel", "--out-dir", scratch / "plain", ROOT)
        _run(*_WHEEL, "unpack", "--dest", scratch, *scratch.glob("plain/*.whl"))
        [metadata] = scratch.glob("*/*.dist-info")

        (folder := metadata.parent / "limen" / PROGRAMS.name).mkdir()
        for program, executable in zip(programs, executables, strict=True):
            copy = shutil.copyfile(executable, folder / (bundled_name(program) + target.suffix))
            copy.chmod(0o755)  # installers give a file the mode that it has in the wheel
        (metadata / "licenses" / "NOTICES.txt").write_text(notices(compiler), encoding="utf-8")
        plain = (metadata / "WHEEL").read_text()
        tagged = plain.replace("-none-any", f"-none-{target.tag}")
        (metadata / "WHEEL").write_text(tagged.replace("Purelib: true", "Purelib: false"))

        _run(*_WHEEL, "pack", "--dest-dir", scratch, metadata.parent)
        [wheel] = scratch.glob("*.whl")
        output.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(wheel, output / wheel.name)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("-o", "--output", type=Path, default=Path("dist"), metavar="DIR")
    parser.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="files to compile at once, at 2 GB each"
    )
    args = parser.parse_args()
    os.environ.pop("CMDSTAN", None)  # a wheel holds only the version that limen is tested with
    wheel = build_wheel(TARGETS[args.target], args.output, usable_cores(args.jobs))
    print(f"{wheel} ({wheel.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
