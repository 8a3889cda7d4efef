"""Numbers and limen's messages, for someone who has no Python."""

import math
import re
from collections.abc import Callable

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


def age(value: float) -> str:
    """An estimated age, to the decimals of a report."""
    return "" if math.isnan(value) else f"{value:.{1 if value >= 10 else 2}f}"


def percent(probability: float) -> str:
    """A probability, which as in a report is never certain."""
    if not 0.001 <= probability <= 0.999:
        return "less than 0.1%" if probability < 0.5 else "more than 99.9%"
    return f"{probability:.{0 if 0.1 <= probability <= 0.9 else 1}%}"


def times(ratio: float) -> str:
    """A ratio of 1 or more, to two figures, and as in a report never beyond 1,000."""
    return "more than 1,000" if ratio > 1000 else f"{float(f'{ratio:.2g}'):,g}"


def count(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 trait" and "1,200 people"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
