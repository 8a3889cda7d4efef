"""The two ways to pin down a latent scale: no intercept, or a first threshold of zero."""

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.inference import Estimates
from limen.traits.model.definition import TraitModel
from limen.traits.model.naming import coef_name


def zeroes_first(parameterisation: str) -> bool:
    """Whether the user's ``parameterisation=`` fixes the first threshold at zero."""
    if parameterisation not in ("zero_intercept", "zero_first_threshold"):
        raise InputError(
            "parameterisation must be 'zero_intercept' or 'zero_first_threshold', not "
            f"{parameterisation!r}."
        )
    return parameterisation == "zero_first_threshold"


def from_first_threshold(model: TraitModel, estimates: Estimates, level: float) -> pd.DataFrame:
    """The summary with an intercept in place of each trait's first threshold."""
    naming, parts = model.naming, []
    for trait, (block, at) in zip(model.traits, model.layout.parts, strict=True):
        if trait.stages:
            cuts = naming.places[at][: block.n_cuts]
            contrasts = np.zeros((len(cuts), len(estimates.names)))
            contrasts[range(len(cuts)), cuts] = 1
            contrasts[:, cuts[0]] = -1
            names = [coef_name(trait.name, "Intercept"), *(naming.names[k] for k in cuts[1:])]
            parts.append(estimates.combine(names, contrasts).summary(level))
    others = [name.variable != "threshold" for name in estimates.names]
    return pd.concat([*parts, estimates.summary(level)[others]])
