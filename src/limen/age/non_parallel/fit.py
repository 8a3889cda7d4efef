"""Fitting one trait with a separate slope, and so a separate sd, for each transition."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from limen.age.gate.reference import prepare_reference
from limen.age.model import AgeModel
from limen.age.non_parallel.likelihood import NonParallelLikelihood
from limen.age.non_parallel.result import NonParallelFit
from limen.age.reference.age_basis import AgeBasis
from limen.age.reference.result import TraitFit
from limen.age.reference.totals import Reference
from limen.age.stages.curves import check_uses_age
from limen.checks import check_method
from limen.deferred import Deferred
from limen.errors import InputError, note
from limen.inference import Estimates, NormalApproximation, Sampler, judge_search
from limen.numerics import Floats, Maximum, invert_curvature, maximise
from limen.traits import Prepared, non_parallel_names

#: A variance above this, in standard units, means a maximum at infinity.
_UNBOUNDED = 1e6
#: A log gap below this means that two transitions meet.
_MEETING = -12


def fit_non_parallel(
    parent: TraitFit,
    prepared: Prepared,
    d: int,
    method: str,
    sampler: Sampler | None,
    seed: int | None,
) -> NonParallelFit:
    """Fit trait d of a prepared table, under the priors of the ``parent`` fit."""
    method, rows = check_method(method), len(prepared.own)
    check_uses_age(parent.model, d)
    model, prepared = _alone(parent.model, prepared, d)
    column = _age_column(model, prepared.variables)
    likelihood = NonParallelLikelihood.of(prepared.own, 0, column, parent.options.priors)
    names, mode = non_parallel_names(model, column), likelihood.mode()

    def report(free: Floats) -> Floats:
        return likelihood.theta(likelihood.sheared(free, -1)) @ likelihood.to_user.T

    estimates: Estimates
    if method == "ml":
        top, covariance = _maximum(likelihood, mode, model.names[0])
        theta, to_user = likelihood.theta(top.x), likelihood.to_user
        estimates = NormalApproximation.from_free(
            names, to_user @ theta, to_user @ covariance @ to_user.T
        )
        diagnostics, loglik, seed = judge_search(top.converged), likelihood.loglik(theta)[0], None
    else:
        _, run = likelihood.stan_problem(mode).sample(names, report, sampler, seed)
        estimates, diagnostics, loglik, seed = run.draws, run.diagnostics, None, run.seed
    diagnostics.warn()
    notes = list(parent.reference.notes) if parent.reference else []
    return NonParallelFit(
        model=model,
        column=column,
        options=replace(parent.options, method=method, drift=False, parallel=False),
        reference=Reference.of(model, prepared, rows, notes),
        basis=Deferred(partial(_inherited, parent.basis, model.names[0])),
        estimates=estimates,
        diagnostics=diagnostics,
        loglik=loglik,
        seed=seed,
        data=prepared,
    )


def _alone(model: AgeModel, prepared: Prepared, d: int) -> tuple[AgeModel, Prepared]:
    """The model of trait d by itself, and the people who are scored on it."""
    trait, scored = model.traits[d], prepared.own.cells.scored[:, d]
    if prepared.variables[model.age][scored].nunique() < 2:
        raise InputError(f"The people scored for {trait.name} must be of two or more ages.")
    alone = replace(
        model,
        traits=(replace(trait, mean=0, scale=None if trait.scale is None else 0),),
        means=(model.means[trait.mean],),
        scales=() if trait.scale is None else (model.scales[trait.scale],),
        scorable={name: span for name, span in model.scorable.items() if name == trait.name},
    )
    variables = prepared.variables.loc[scored, list(alone.predictors)]
    return prepare_reference(alone, variables, prepared.own.cells[scored][:, [d]])


def _inherited(basis: Deferred[AgeBasis], name: str) -> AgeBasis:
    """What the parent fit learned of its people's ages, and of when the trait can be scored."""
    learned, ages = basis.value.scorability, basis.value.ages
    if learned is None or name not in learned.log_shares:
        return AgeBasis(ages=ages)
    own = replace(learned, log_shares={name: learned.log_shares[name]})
    return AgeBasis(scorability=own, ages=ages)


def _maximum(likelihood: NonParallelLikelihood, mode: Maximum, name: str) -> tuple[Maximum, Floats]:
    """The maximum and the covariance of theta; or the posterior's, if there is no maximum."""
    top = maximise(partial(likelihood.log_density, penalised=False), mode.x, longest_step=5)
    covariance = invert_curvature(likelihood.loglik(likelihood.theta(top.x))[2])
    if not top.converged or covariance.diagonal().max() > _UNBOUNDED:
        note(
            f"A transition of {name} has no finite estimate of its own, as happens with an empty "
            "stage or one that age separates perfectly. The weak priors were used."
        )
        jacobian = likelihood.jacobian(mode.x)
        return mode, jacobian @ invert_curvature(mode.hessian) @ jacobian.T
    if (top.x[likelihood.gaps] < _MEETING).any():
        note(
            f"Two transitions of {name} would cross within the reference's ages, so they were made "
            "to meet at one end. The errors are rough there: method='nuts' gives better ones."
        )
    return top, covariance


def _age_column(model: AgeModel, variables: pd.DataFrame) -> int:
    """The one column of x through which the trait depends on age."""
    trait, columns = model.traits[0], model.layout.blocks[0].mean_columns
    ageless = variables.iloc[:1].assign(**{str(model.age): np.nan})
    of_age = columns[np.isnan(model.matrices(ageless, check=False)[0][0, columns])]
    if trait.scale is not None or len(of_age) != 1:
        raise InputError(
            f"The non-parallel model needs age in one term of its own, as in '{trait.name} ~ "
            f"log({model.age}) + Sex', and no scale=. Fit {trait.name} again in that form."
        )
    return int(of_age[0])
