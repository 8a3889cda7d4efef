"""A stepwise search for the formulas of traits of one kind, which take each step together.

Like traits are strongly correlated. If their formulas were wrong in different ways, the contrasts
between them would seem to tell of age. So they share the form that suits them as a whole, and one
departs from it only on strong evidence of its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from limen.age.automatic.candidates import Candidate, Candidates, Form

#: What a parameter must add to each trait's log-likelihood: AIC's price, and twice that. Noise in
#: the shape of a staged trait's curve costs the ages more than a slight misfit does, which drift
#: takes up. They were chosen by cross-validation on SVAD and CAMSAD.
_LENIENT, _STRICT = 1.0, 2.0
_CURVE_SIZES, _NOISE_SIZES = (2, 3, 4, 6), (0, 1, 2, 3, 4)

Move = Callable[[Form], Form]


class Search:
    """Some traits, each with its present form. The first of the ``scales`` of age is usual."""

    def __init__(self, traits: Sequence[Candidates], scales: Sequence[str]) -> None:
        self._traits, self._scales = traits, scales
        self._forms = [Form(own.trait.function, scales[0]) for own in traits]

    def measurements(
        self, functions: Sequence[str | None], covariates: Sequence[str]
    ) -> list[Candidate]:
        """Each curve is chosen with its transformation, unless there are no ``functions``."""
        self._step([partial(replace, noise=1)], _LENIENT)
        curves = [partial(replace, scale=scale) for scale in self._scales]
        curves += [partial(replace, curve=size) for size in _CURVE_SIZES]
        both = [partial(curve, function=function) for function in functions for curve in curves]
        self._step(both or curves, _LENIENT)
        self._covariates(covariates, _STRICT)
        return self._step([partial(replace, noise=size) for size in _NOISE_SIZES], 2 * _STRICT)

    def stages(self, covariates: Sequence[str]) -> list[Candidate]:
        """A spline's knots are spread on the scale of the best line."""
        self._step([partial(replace, scale=scale) for scale in self._scales], _STRICT)
        self._step([partial(replace, curve=size) for size in _CURVE_SIZES], _STRICT)
        self._covariates(covariates, 2 * _STRICT)
        return self._step([partial(replace, noise=1)], _STRICT)

    def _covariates(self, names: Iterable[str], penalty: float) -> None:
        """Small shifts add up over many traits, so they are let in more readily than changes."""
        for name in names:
            self._step([partial(_with_effect, name, 0)], _LENIENT)
            self._step([partial(_with_effect, name, term) for term in (1, 2, 3)], penalty)

    def _step(self, moves: Sequence[Move], penalty: float) -> list[Candidate]:
        """Take the best of some moves, or none, and return each trait's formula.

        Among k traits, a shared move must win by twice the root of k, and one's own by k + 1.
        """
        forms = [[form, *(move(form) for move in moves)] for form in self._forms]
        fits = [[trait[f] for f in own] for trait, own in zip(self._traits, forms, strict=True)]
        merit = np.array([[fit.loglik - penalty * fit.size for fit in own] for own in fits])
        possible, merit = np.isfinite(merit), np.maximum(merit, -1e100)

        alone = merit.max(axis=1, keepdims=True) - len(forms) - 1
        joining = np.where(possible, merit, merit[:, :1])  # a trait that cannot move stays
        totals = np.maximum(joining, alone)[possible[:, 0]].sum(axis=0)
        shared = totals.argmax() if totals.max() > totals[0] + 2 * np.sqrt(len(forms)) else 0
        taken = np.where(possible[:, shared], shared, 0)
        taken = np.where(alone[:, 0] > joining[:, shared], merit.argmax(axis=1), taken)
        self._forms = [own[k] for own, k in zip(forms, taken, strict=True)]
        return [own[k] for own, k in zip(fits, taken, strict=True)]


def _with_effect(name: str, term: int, form: Form) -> Form:
    return replace(form, effects=tuple((dict(form.effects) | {name: term}).items()))
