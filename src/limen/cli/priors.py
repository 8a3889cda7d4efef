"""The --prior option."""

from argparse import ArgumentParser
from functools import partial
from typing import TYPE_CHECKING, Any

import limen
from limen.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from limen.age import TraitFit

_FORMS = (
    "reference[:LOW,HIGH] (the ages of the model's own sample), uniform:LOW,HIGH, "
    "gompertz:ALPHA,BETA,LOW[,HIGH], empirical:TABLE (of known ages), tabulated:TABLE (columns age "
    "and density), mortality:FIT.nc, or a SciPy distribution with its arguments, such as "
    "lognorm:0.4,0,45"
)


def add_prior(parser: ArgumentParser, **options: Any) -> None:
    """Add --prior."""
    parser.add_argument("--prior", metavar="PRIOR", help=f"required: {_FORMS}", **options)


def prior_file(text: str | None) -> str | None:
    """The file that a prior is read from, if any."""
    kind, _, rest = (text or "").partition(":")
    return rest if rest and kind.lower() in ("empirical", "tabulated", "mortality") else None


def prior_from(
    text: str | None, fits: list["TraitFit"], known: "pd.DataFrame | None" = None
) -> object:
    """A --prior as the API takes it. Plain ``empirical`` takes the ages of the ``known`` table."""
    from limen.age import recorded_ages
    from limen.tables import column

    if text is None:
        raise InputError(f"--prior has no default, as it changes the answer. Choose {_FORMS}.")
    file = prior_file(text)
    kind, _, rest = text.partition(":")
    match kind.lower():
        case "reference" if not rest:
            return kind
        case "empirical" if file or known is not None:
            table = limen.read_table(file) if file else known
            return limen.Empirical(recorded_ages(fits, table))
        case "empirical":
            raise InputError(
                "Name a table of known ages, as in --prior empirical:known.csv. For those of the "
                "model's own sample, give --prior reference."
            )
        case "tabulated" if file:
            table = limen.read_table(file)
            return limen.Tabulated(column(table, "age"), column(table, "density"))
        case "mortality" if file:
            return limen.load(file)
    try:
        return _family(kind.lower(), fits)(*map(float, rest.split(",")))
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"Cannot read --prior {text}. Choose {_FORMS}.") from None


def _family(name: str, fits: list["TraitFit"]) -> Any:
    if name == "reference":
        return partial(limen.ReferenceAges, fits)
    if name in ("uniform", "gompertz"):
        return getattr(limen, name.capitalize())
    from scipy import stats

    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous):
        return None

    def freeze(*numbers: float) -> Any:
        # SciPy's default scale of 1 year is never what was meant.
        if len(numbers) != family.numargs + 2:
            names = f"{family.shapes}, loc, scale" if family.shapes else "loc, scale"
            raise InputError(f"--prior {name} needs all of its numbers: {names}.")
        return family(*numbers)

    return freeze
