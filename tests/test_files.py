import os
import subprocess
from pathlib import Path

import pytest
from engine_tools import python

from limen import InputError, LimenError
from limen.files import atomic_path


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "fit.nc"
    path.write_text("earlier")
    code = (
        "import resource, sys; from limen.files import atomic_path\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "with atomic_path(sys.argv[1]) as temporary: temporary.write_bytes(bytes(1000))"
    )
    message = python(code, path, stderr=subprocess.PIPE, text=True).communicate()[1]
    assert f"LimenError: Cannot write {path}: File too large" in message
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_content_that_may_not_replace_a_file_is_kept_beside_it(tmp_path, monkeypatch):
    def refuse(*_):  # as Windows does while the file is open; wheels/tests has the real thing
        raise PermissionError

    (tmp_path / "ages.csv").write_text("earlier")
    (tmp_path / "ages-2.csv").write_text("another")
    monkeypatch.setattr(Path, "replace", refuse)
    with (
        pytest.raises(LimenError, match=r"Excel, has it open.*new content is in ages-3\.csv"),
        atomic_path(tmp_path / "ages.csv") as temporary,
    ):
        temporary.write_text("new")
    found = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert found == {"ages.csv": "earlier", "ages-2.csv": "another", "ages-3.csv": "new"}


def test_a_replaced_file_keeps_its_link_and_its_privacy(tmp_path):
    real, link = tmp_path / ("x" * 255), tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "it is a folder"),
        ("absent/fit.nc", "there is no folder"),
        ("pipe", "not an ordinary file"),
        ("x" * 300, "too long"),
    ],
)
def test_places_that_cannot_be_written(tmp_path, name, message):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=message), atomic_path(tmp_path / name):
        pass
