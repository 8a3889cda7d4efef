"""Numbers as people type them into a field."""

import math
import re

from limen.errors import InputError
from limen.tables import NUMBER, text_of, tidy


def with_decimal_points(text: str) -> str:
    """A text in which ``12,5`` is ``12.5``. ``1,250`` could be either, and is refused."""
    if re.search(r"(?<![\d.])[1-9]\d{0,2},\d{3}(?!\d)", text):
        raise InputError("That comma could mark decimals or thousands. Use a point, or neither.")
    return text.replace(",", ".")


def number(text: str, unit: str = "") -> float:
    """A number, which may be followed by its field's unit."""
    bare = text_of(with_decimal_points(tidy(text).removesuffix(unit)))
    if not NUMBER.fullmatch(bare) or not math.isfinite(float(bare)):
        raise InputError(f"Type one number{f' in {unit}' if unit else ''}, such as 12.5.")
    return float(bare)


def age(text: str, unit: str = "") -> float:
    """A number that is 0 or more."""
    if (value := number(text, unit)) < 0:
        raise InputError("An age cannot be negative.")
    return value
