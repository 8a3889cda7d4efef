"""Numbers as a report says them: no more exactly than a model can know them, and never certain."""

import math

from limen.age import Prior, ReferenceAges, TraitFit, Uniform

#: Beyond this factor a ratio depends on the far tails of the model, which no sample has tested.
_LARGEST_RATIO = 1000


def age(value: float) -> str:
    """An estimated age, or nothing where there is none."""
    return "" if math.isnan(value) else f"{value:.{1 if value >= 10 else 2}f}"


def percent(probability: float) -> str:
    """A probability, which is never rounded to 0% or 100%."""
    if probability < 0.001:
        return "less than 0.1%"
    if probability > 0.999:
        return "more than 99.9%"
    return f"{probability:.{0 if 0.1 <= probability <= 0.9 else 1}%}"


def ratio(value: float) -> str:
    """A likelihood ratio, to two figures."""
    if math.isnan(value):
        return "undefined"
    if value > _LARGEST_RATIO:
        return f"more than {_LARGEST_RATIO:,}"
    if value < 1 / _LARGEST_RATIO:
        return f"less than {1 / _LARGEST_RATIO:g}"
    return f"{float(f'{value:.2g}'):,g}"


def prior(belief: Prior) -> str:
    """What a prior assumes."""
    low, high = belief.support
    if isinstance(belief, Uniform):
        return f"every age from {low:g} to {high:g} equally probable"
    if isinstance(belief, ReferenceAges):
        return (
            f"the smoothed ages of the {belief.people:,} people in the reference sample, which "
            f"allow ages {low:.3g} to {high:.3g}, median {age(belief.median())}"
        )
    return f"{belief!r}, which allows ages {low:.3g} to {high:.3g}, median {age(belief.median())}"


def method(fit: TraitFit) -> str:
    """How a model was made, in a sentence or two."""
    how = {
        "nuts": "fitted by Markov chain Monte Carlo",
        "ml": "fitted by a normal approximation",
        "given": "with given parameters",
    }[fit.method]
    carried = [] if fit.method == "given" else ["the uncertainty of its parameters"]
    carried += ["people’s ageing faster or slower as a whole"] if fit.drift else []
    allows = f" The estimate allows for {' and for '.join(carried)}." if carried else ""
    return f"Bayesian estimation under a multivariate probit model, {how}.{allows}"
