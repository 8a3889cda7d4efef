"""Python for Windows, under Debian's Wine."""

import asyncio
import os
import subprocess

import rattler
from cross_compiler import UV, CrossCompiler
from targets import TARGETS

PYTHON = "3.11"  # 3.12 crashes in Wine 8
# Wine 8 lacks the library from which extensions written in Rust take their random numbers.
RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport)
BOOL WINAPI ProcessPrng(PBYTE to, SIZE_T n) { return SystemFunction036(to, n); }
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A Windows with Python and no compiler, whose user has an awkward name."""

    def __init__(self, folder):
        self.prefix = folder / "Zoë Łoś, 李"  # of Python, in no one code page
        self.temp = self.prefix / "Temp"
        self.python = self.prefix / "python.exe"
        self.limen = self.prefix / "Scripts" / "limen.exe"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d",
            "WINEPATH": windows_path(self.prefix / "Library" / "bin"),
            "LIMEN_CACHE": windows_path(self.prefix / "cache"),
            "OPENBLAS_NUM_THREADS": "1",
        }

    def create(self):
        asyncio.run(self._install_python())
        self.temp.mkdir()
        (source := self.prefix / "bcryptprimitives.c").write_text(RANDOM_BYTES)
        compiler = CrossCompiler(TARGETS["windows-x86_64"])
        compiler.run(["-shared", "-O2", "-s", source, "-ladvapi32"], source.with_suffix(".dll"))
        self._quietly("wine", "winecfg", "-v", "win10")
        setting = [r"HKCU\Environment", "/v", "TEMP", "/d", windows_path(self.temp)]
        self._quietly("wine", "reg", "add", *setting, "/f")

    def install(self, wheel):
        """Install the dependencies with uv, which is quick, and the wheel as its user would."""
        platform = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON]
        packages = ["--target", self.prefix / "Lib" / "site-packages", "-r", "pyproject.toml"]
        subprocess.run(
            [UV, "pip", "install", "-q", "--no-config", *platform, *packages], check=True
        )
        pip = [self.python, "-m", "pip", "install", "--no-index", "--no-deps", "--force-reinstall"]
        self.run(*pip, windows_path(wheel))

    def start(self, *command, cwd=None):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)  # Python needs them
        return subprocess.Popen(
            ["wine", *map(str, command)],
            cwd=cwd or self.temp,
            env=self.environment,
            encoding="utf-8",
            errors="backslashreplace",
            **pipes,
        )

    def run(self, *command, cwd=None, status=0):
        """Return what a Windows command prints to its standard output and error."""
        with self.start(*command, cwd=cwd) as process:
            printed = process.communicate()
        assert process.returncode == status, printed
        return printed

    def boot(self):
        """Keep Wine's services running, so that they hold no command's pipes open."""
        self._quietly("wineserver", "--wait")
        self._quietly("wineserver", "--persistent")
        self._quietly("wine", "wineboot")

    def shut_down(self):
        self._quietly("wineserver", "--kill")

    def _quietly(self, *command):
        nowhere = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.run(command, env=self.environment, check=True, **nowhere)

    async def _install_python(self):
        windows = rattler.GenericVirtualPackage(
            rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
        )
        packages = await rattler.solve(
            [os.environ.get("LIMEN_CHANNEL") or "conda-forge"],
            [f"python {PYTHON}.*", "pip"],
            platforms=["win-64", "noarch"],
            virtual_packages=[windows],
        )
        platform = rattler.Subdir("win-64")
        await rattler.install(packages, self.prefix, platform=platform, show_progress=False)
