"""The Linux wheel, for someone who is not root and has no compiler or network. Run it as root."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from cross_compiler import UV

PYTHON = "/usr/bin/python3"  # root's own may be closed to other users


@pytest.fixture
def folder():
    """Unlike tmp_path, others can read it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


def test_the_demo_needs_nothing_but_the_wheel(wheels, folder):
    venv, home = folder / "Zoë,Łoś", folder / "home"
    subprocess.run([UV, "venv", "--quiet", "--python", PYTHON, venv], check=True)
    install = [UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", venv]
    subprocess.run([*install, wheels["linux-x86_64"]], check=True)
    home.mkdir()
    shutil.chown(home, "nobody")

    offline = ["unshare", "--net"]
    as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    bare = ["env", "-i", f"HOME={home}", f"PATH={venv / 'bin'}"]
    started = os.times()
    done = subprocess.run(
        [*offline, *as_nobody, *bare, "limen", "demo"],
        cwd=home,
        capture_output=True,
        text=True,
    )
    *_, user, system, clock = np.subtract(os.times(), started)
    print(f"limen demo from the Linux wheel: {clock:.1f} s, and {user + system:.1f} s of CPU")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Their posteriors are plotted in limen-demo.png" in done.stdout
    assert (home / "limen-demo.png").stat().st_size
    assert not (home / ".cache" / "limen").exists()
