"""The executable of a Stan program: bundled in the wheel, or compiled once into a cache."""

import hashlib
import json
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from limen.engine.processes import Workspace, workspace
from limen.engine.toolchain import EXE, VERSION, Toolchain, find_toolchain, make_once
from limen.errors import StanError
from limen.resources import PROGRAMS, STAN, source_bytes

OPTIMISE = "--O1"
_INCLUDE = re.compile(rb"""\#include\s+(?:"([^"\r\n]+)"|<([^>\r\n]+)>|(\S+))""")


def compile_program(program: Path) -> Path:
    """Return the executable of a Stan program, compiling it unless the wheel or cache has it."""
    if bundled := bundled_program(program):
        return bundled
    toolchain = find_toolchain()
    source = source_digest(program)
    key = hashlib.sha256(repr((source, _flags(program), toolchain.identity)).encode()).hexdigest()
    executable = toolchain.programs / (key[:32] + EXE)
    make_once(executable, lambda target: _build(program, source, toolchain, target))
    return executable


def bundled_program(program: Path) -> Path | None:
    """Return the wheel's executable of a program, if it has one built from the same text."""
    executable = PROGRAMS / (bundled_name(program) + EXE)
    return executable if executable.is_file() else None


def bundled_name(program: Path) -> str:
    """Return the name that a program's executable has in a wheel, less any ``.exe``."""
    return f"{program.stem}-{source_digest(program)[:16]}"


def source_digest(program: Path) -> str:
    """Return a hash of a program's text and of the files that it includes, at any depth."""
    digest = hashlib.sha256()
    for file in dict.fromkeys([program, *_includes(program).values()]):
        digest.update(hashlib.sha256(source_bytes(file)).digest())
    return digest.hexdigest()


def stanc(program: Path, *options: str) -> str:
    """Return what the Stan compiler prints of a program, or raise StanError if it is invalid."""
    toolchain = find_toolchain()
    with workspace() as work:
        return _stanc(program, toolchain, work, options)


def declarations(program: Path) -> dict[str, Any]:
    """Return the type and number of dimensions of each variable, block by block."""
    printed = stanc(program, "--info")  # the JSON may be preceded or followed by warnings
    return dict(json.JSONDecoder().raw_decode(printed, printed.index('{\n  "inputs"'))[0])


def _flags(program: Path) -> tuple[str, ...]:
    # stanc's optimiser can change a result: in 2.39 it makes the matrix product log(A) * B an
    # elementwise one. limen's own programs are tested as it leaves them, and a user's are not.
    # Nor is what another version's optimiser makes of them.
    tested = program.resolve().is_relative_to(STAN) and find_toolchain().version == VERSION
    return (OPTIMISE,) if tested else ()


def _includes(program: Path) -> dict[str, Path]:
    """Return the file that each name in an ``#include`` stands for, at any depth."""
    folders = program.resolve().parent, STAN / "functions", STAN
    includes: dict[str, Path] = {}
    files = [program]
    for file in files:  # grows as includes are found
        for groups in _INCLUDE.findall(file.read_bytes()):
            name = b"".join(groups).decode(errors="replace")
            places = ((folder / name).resolve() for folder in folders)
            # One that is nowhere is in a comment, or stanc will report it.
            found = next((place for place in places if place.is_file()), None)
            if found and name not in includes:
                includes[name] = found
                files.append(found)
    return includes


def _build(program: Path, source: str, toolchain: Toolchain, target: Path) -> None:
    with toolchain.build_space() as work:
        _stanc(program, toolchain, work, [*_flags(program), "--o=model.hpp"])
        if source_digest(program) != source:
            raise StanError(f"{program.name} changed while it was being compiled. Try again.")
        print(f"Compiling {program.name}, once (up to a minute).", file=sys.stderr)
        model = work.folder / f"model{EXE}"
        toolchain.run_make(
            work, [toolchain.path_for_make(model)], f"Could not compile {program.name}"
        )
        shutil.copy(model, target)


def _stanc(program: Path, toolchain: Toolchain, work: Workspace, options: Sequence[str]) -> str:
    """Run the Stan compiler, and return what it prints."""
    # It is given copies of the includes, because it splits the names of folders at commas.
    includes = {
        name: file for name, file in _includes(program).items() if not PurePath(name).anchor
    }
    depth = max((PurePath(name).parts.count("..") for name in includes), default=0)
    folder = PurePath(*["include"] * (1 + depth))  # so deep that no name leads out of the top one
    for name, file in includes.items():
        copy = work.folder / folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    shown_as = re.sub(r"[^\w. -]", "_", program.name)  # it is pasted into C++
    command = [str(toolchain.stanc), f"-I{folder.as_posix()}", f"--filename-in-msg={shown_as}"]
    return work.run(
        [*command, "--name=limen_model", *options, program.resolve()],
        f"{program.name} is not valid Stan",
    )
