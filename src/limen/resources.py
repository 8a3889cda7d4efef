"""Where the Stan programs and the bundled data are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds both folders inside the package; a checkout holds them beside src/.
_ROOT = _PACKAGE if (_PACKAGE / "stan").is_dir() else _PACKAGE.parents[1]

STAN = _ROOT / "stan"
DATA = _ROOT / "data"
PROGRAMS = _PACKAGE / "programs"  # compiled: only the wheel for one platform has them


def source_bytes(file: Path) -> bytes:
    """Return a source file's content, the same in a Windows checkout (CRLF) as in any other."""
    return file.read_bytes().replace(b"\r\n", b"\n")
