"""The two jobs of this screen."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

import limen
from limen.age import ModelSet, TraitFit, flag_notes
from limen.app.jobs import Outcome, Progress
from limen.app.priors import Choice
from limen.app.transfer import csv_bytes, written_bytes
from limen.errors import note

#: A cemetery is always sampled with this seed, so that the same table gives the same answer.
SEED = 1


def separate_cases(
    fits: list[TraitFit],
    frame: pd.DataFrame,
    missing: Mapping[str, list[str]],
    choice: Choice,
    progress: Progress,
) -> Outcome:
    """Each person's age under one prior."""
    progress("Estimating each person’s age", 0.2)
    ages = limen.estimate_age(fits, frame, prior=choice.prior(fits), missing=missing)
    for sentence in flag_notes(ages.flags(), frame):
        note(sentence)
    people = ages.summary().set_axis(ages.models.case_names(frame))
    return Outcome({"people": people, "prior": choice}, {"ages.csv": csv_bytes(people)})


def cemetery(
    fits: list[TraitFit], frame: pd.DataFrame, options: Mapping[str, Any], progress: Progress
) -> Outcome:
    """The mortality, and each person's age under it. ``options`` are those of `fit_mortality`."""
    progress("Fitting the mortality, which can take minutes the first time", 0.15)
    fit = limen.fit_mortality(fits, frame, seed=SEED, **options)
    progress("Estimating each person’s age", 0.6)
    people = fit.ages().set_axis(ModelSet.of(fits).case_names(frame))
    progress("Making the life table", 0.9)
    survival, life = fit.survival(), fit.life_table()
    axes = limen.plots.new_axes()
    limen.plots.survival(fit, ax=axes)
    files = {
        "ages.csv": csv_bytes(people),
        "survival.csv": csv_bytes(survival),
        "survival.png": written_bytes(lambda path: axes.figure.savefig(path, dpi=200), ".png"),
        "life-table.csv": csv_bytes(life),
        "mortality.nc": written_bytes(fit.save, ".nc"),
    }
    values = {
        "people": people,
        "survival": _by_group(survival),
        "life": _by_group(life),
        "law": options["hazard"].capitalize(),
        "converged": fit.diagnostics.converged,
    }
    return Outcome(values, files)


def _by_group(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if table.index.nlevels == 1:
        return {"": table}
    return {str(group): rows.droplevel(0) for group, rows in table.groupby(level=0, sort=False)}
