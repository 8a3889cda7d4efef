"""What each wheel holds, which is all that can be checked of one that cannot be run here."""

import hashlib
import re
import struct
import subprocess
from zipfile import ZipFile

import pytest
from targets import TARGETS

from limen.engine.compiler import bundled_name
from limen.resources import STAN

FORMATS = {
    "linux-x86_64": "ELF 64-bit LSB .*executable, x86-64",
    "linux-aarch64": "ELF 64-bit LSB .*executable, ARM aarch64",
    "windows-x86_64": r"PE32\+ executable.*\(console\).* x86-64",
    "macos-arm64": "Mach-O 64-bit arm64 executable",
    "macos-x86_64": "Mach-O 64-bit x86_64 executable",
}
LC_LOAD_DYLIB, LC_CODE_SIGNATURE, LC_BUILD_VERSION = 0x0C, 0x1D, 0x32


@pytest.fixture
def wheel(wheels, target):
    with ZipFile(wheels[target]) as archive:
        yield archive


def programs(wheel):
    return [item for item in wheel.infolist() if item.filename.startswith("limen/programs/")]


def text_of(wheel, ending):
    [name] = (name for name in wheel.namelist() if name.endswith(ending))
    return wheel.read(name).decode()


def test_its_tag_size_and_notices(wheel, wheels, target):
    assert re.findall("Tag: (.*)", text_of(wheel, "/WHEEL")) == [f"py3-none-{TARGETS[target].tag}"]
    assert wheels[target].stat().st_size < 30e6
    notices = text_of(wheel, ".dist-info/licenses/NOTICES.txt")
    for owner in (
        "Stan Developers",
        "Boost Software",
        "Mozilla Public",
        "Intel",
        "THL A29",
        "LLVM",
    ):
        assert owner in notices


def test_every_program_is_there_and_may_be_executed(wheel, target):
    names = (bundled_name(program) + TARGETS[target].suffix for program in STAN.rglob("*.stan"))
    modes = {item.filename: item.external_attr >> 16 for item in programs(wheel)}
    assert modes == {f"limen/programs/{name}": 0o100755 for name in names}


def test_the_programs_need_only_the_oldest_system_that_the_tag_allows(wheel, target, tmp_path):
    for item in programs(wheel):
        file = wheel.extract(item, tmp_path)
        assert re.search(FORMATS[target], subprocess.check_output(["file", file], text=True))
        if "macos" in target:
            check_mach_o(wheel.read(item), signed="arm64" in target)
            continue
        headers = subprocess.check_output(["objdump", "--private-headers", file], text=True)
        libraries = re.findall(r"(?:NEEDED|DLL Name:) +(\S+)", headers)
        system = r"lib(c|m|dl|pthread)\.so|ld-linux|api-ms-win-|(KERNEL32|ADVAPI32|ntdll)\.dll"
        assert libraries
        assert [name for name in libraries if not re.match(system, name)] == []
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", headers))


def check_mach_o(program, signed):
    commands, at = [], 32
    for _ in range(struct.unpack_from("<I", program, 16)[0]):
        kind, size = struct.unpack_from("<II", program, at)
        commands.append((kind, program[at : at + size]))
        at += size
    libraries = [body[24:].rstrip(b"\0") for kind, body in commands if kind == LC_LOAD_DYLIB]
    assert libraries == [b"/usr/lib/libSystem.B.dylib"]
    assert struct.unpack_from("<I", dict(commands)[LC_BUILD_VERSION], 12) == (12 << 16,)
    if signed:  # Apple silicon kills a program unless its signature has the hash of every page
        start, size = struct.unpack_from("<II", dict(commands)[LC_CODE_SIGNATURE], 8)
        code, signature = program[:start], program[start : start + size]
        directory = signature[signature.index(b"\xfa\xde\x0c\x02") :]
        page = 1 << directory[39]
        hashes = (hashlib.sha256(code[i : i + page]).digest() for i in range(0, start, page))
        assert b"".join(hashes) in directory
