"""Quick refits of a reference model, each without one fold of its people."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from limen.age.model import AgeModel
from limen.inference import NormalApproximation, evenly_spaced
from limen.numerics import Ints
from limen.traits import CommonFactor, Prepared, TraitOptions, refit_subsets

FOLDS = 5
#: People enough to fit each fold to.
_TRAINING = 20_000


@dataclass(frozen=True)
class Refit:
    """The approximate posterior from the ``training`` rows."""

    training: Ints
    held_out: Ints
    posterior: NormalApproximation
    factor: CommonFactor | None


def refit_folds(
    model: AgeModel, prepared: Prepared, options: TraitOptions, most_held_out: int, wanted: int
) -> Iterator[Refit]:
    """The first so many folds. They span the ages, and do not depend on the table's order."""
    ages = prepared.variables[model.age].to_numpy()
    order = np.lexsort([np.argsort(prepared.standard.row_order(model.by_name)), ages])
    folds = [order[fold::FOLDS] for fold in range(min(wanted, FOLDS, len(ages)))]
    training = [_at_most(order[~np.isin(order, rows)], _TRAINING) for rows in folds]
    modes = refit_subsets(prepared, options, training)
    for others, rows, mode in zip(training, folds, modes, strict=True):
        posterior = mode.in_user_units(prepared)
        yield Refit(others, _at_most(rows, most_held_out), posterior, mode.factor)


def _at_most(rows: Ints, most: int) -> Ints:
    return rows[evenly_spaced(len(rows), most)]
