"""Between the bytes that a browser handles and the paths that the API takes.

A file is on disk only while it is read or written, in a folder that only the user can open.
"""

import io
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import pandas as pd

from limen.errors import InputError
from limen.tables import write_csv

Content = TypeVar("Content")


def read_bytes(read: Callable[[Path], Content], name: str, data: bytes) -> Content:
    """Read an upload. Only the ending of its name reaches the disk."""
    ending = re.search(r"(?:\.[A-Za-z0-9]{1,8}){0,2}$", name)
    with TemporaryDirectory(prefix="limen-") as folder:
        path = Path(folder) / f"upload{ending[0] if ending else ''}"
        path.write_bytes(data)
        try:
            return read(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None


def written_bytes(write: Callable[[Path], object], ending: str) -> bytes:
    """What a function writes to the path that it is given."""
    with TemporaryDirectory(prefix="limen-") as folder:
        write(path := Path(folder) / f"download{ending}")
        return path.read_bytes()


def csv_bytes(table: pd.DataFrame, index: bool = True) -> bytes:
    """CSV in which text stays text, with the mark by which Excel knows UTF-8."""
    write_csv(table, text := io.StringIO(), index)
    return text.getvalue().encode("utf-8-sig")
