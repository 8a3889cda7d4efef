"""Numbers and limen's messages, for someone who has no Python."""

import re
from collections.abc import Callable

from limen.reports import age, percent, ratio

__all__ = ["FAILED", "age", "count", "percent", "plain", "ratio"]

FAILED = (
    "Something went wrong inside limen, or it ran out of memory. Your entries are kept, and the "
    "window in which limen app runs may say more."
)

_REWRITTEN: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\b(?:ages|scorable)=\(([^,]+), ([^)]+)\)": r"the ages \1 to \2",
    r"(?:hazard=)?'gompertz'": "the Gompertz law",
    r"(?:hazard=)?'makeham'": "the Makeham law",
    r"(?:hazard=)?'siler'": "the Siler law",
    r"written by fit\.save or -o": "files whose names end in .nc",
    r", or convert the column with pandas\.to_numeric": "",
    r": see the column reason": "",
    r"; or fit the model with .*? not scored\.": ".",
    r"(?<=its stages are )\[.*?\](?=\.(?: |$))": lambda found: re.sub(r"[][']", "", found[0]),
}
#: A sentence that recommends one of these arguments gives way to what the screens offer.
_REMEDIES = {
    "stages": "To reorder or merge stages, choose “Change” beside the trait.",
    "missing": "Correct the cell, or say that its code means “not scored”.",
    "continuous": "If the trait is a measurement, choose that beside its name.",
    "sheet": "Type the name of the one to use.",
    "decimal": "Choose the file’s decimal mark.",
    "encoding": "A table is safest saved as “CSV UTF-8” or as an Excel workbook.",
    "known_age": "To use them, choose that column under “Known ages”.",
    "ages": "Give the youngest and the oldest possible age.",
    **dict.fromkeys(["traits", "by", "age", "dependence", "scale", "correlation", "method"], ""),
}
_ARGUMENT = re.compile(rf"\b({'|'.join(_REMEDIES)})=")


def plain(message: object) -> str:
    """A message of the API, with its advice on arguments put in terms of the screens."""
    text = str(message)
    for pattern, replacement in _REWRITTEN.items():
        text = re.sub(pattern, replacement, text)
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", text)
    remedies = dict.fromkeys(_REMEDIES[name] for name in _ARGUMENT.findall(" ".join(rest)))
    kept = [sentence for sentence in rest if not _ARGUMENT.search(sentence)]
    first = _ARGUMENT.sub(r"“\1”", first.replace("in missing=", "as “not scored”"))
    return " ".join(filter(None, [first, *kept, *remedies]))


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 trait" and "1,200 people"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
