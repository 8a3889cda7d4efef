"""The maximum of the marginal likelihood, and the posterior, of a trait with group effects."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from limen.inference import (
    Diagnostics,
    Estimates,
    GroupCoordinates,
    GroupedRows,
    GroupEffects,
    Name,
    NormalApproximation,
    StanProblem,
    first_guess,
    judge_search,
    prepare_groups,
    sd_names,
)
from limen.numerics import Floats, Maximum, invert_curvature
from limen.resources import STAN
from limen.traits.data import Prepared
from limen.traits.fit import margin_notes
from limen.traits.groups.prior import log_prior, penalised
from limen.traits.groups.rows import Grouping, StageRows
from limen.traits.ml.search import fit_margins
from limen.traits.model.priors import TraitPriors, predictor_spread
from limen.traits.nuts.problem import link_data
from limen.traits.options import TraitOptions

#: A log sd with a variance above this has run off, to 0 or to infinity.
_UNBOUNDED = 1e3


@dataclass(frozen=True)
class GroupedEstimation:
    """The trait's parameters followed by each column's sd, and what else was found."""

    estimates: Estimates
    diagnostics: Diagnostics
    effects: GroupEffects
    notes: list[str]
    loglik: float | None = None


def estimate_grouped(
    prepared: Prepared, grouping: Grouping, options: TraitOptions, seed: int
) -> GroupedEstimation:
    """By either method, from the fit without groups."""
    rows = StageRows.of(prepared.standard, grouping.codes)
    margins = fit_margins(prepared.standard, options.priors)
    notes, (mode,), (plain,) = margin_notes(prepared, margins), margins.penalised, margins.plain
    if options.method == "ml":
        priors = None if plain else options.priors
        return _maximum(prepared, rows, grouping, (plain or mode).x, priors, notes)

    problem, coordinates = grouped_problem(rows, mode, options.priors)
    (block,), unit = rows.data.layout.blocks, prepared.model.link_sd

    def report(free: Floats) -> Floats:
        own, log_sd = np.split(coordinates.unpack(free)[0], [block.size], axis=-1)
        return np.concatenate([prepared.restore(block.natural(own)), unit * np.exp(log_sd)], -1)

    free, run = problem.sample(_names(prepared), report, options.sampler, seed)
    effects = GroupEffects(grouping.levels, unit * coordinates.unpack(free)[1])
    return GroupedEstimation(run.draws, run.diagnostics, effects, notes)


def grouped_problem(
    rows: StageRows, mode: Maximum, priors: TraitPriors
) -> tuple[StanProblem, GroupCoordinates]:
    """``ordinal.stan`` with its data, from the posterior's mode without the groups."""
    (block,), cells = rows.data.layout.blocks, rows.data.cells[:, 0]
    lift = -np.eye(block.size)[0]  # to lower every threshold is to raise every effect
    penalise = partial(penalised, block, priors)
    _, coordinates, whitening = prepare_groups(
        rows, rows.groups, mode, penalise, priors.group_sd, lift
    )
    starts = np.flatnonzero(np.r_[True, (np.diff([cells.lower, cells.upper]) != 0).any(axis=0)])
    data: dict[str, Any] = {
        **link_data(rows.data.layout),
        "N": len(rows.data),
        "K": block.n_cuts,
        "P": block.size,
        "anchor": block.anchor + 1,
        "x": rows.data.x,
        "freq": rows.freq,
        "B": len(starts),
        "n_rows": np.diff(starts, append=len(rows.data)),
        "lower_cut": cells.lower[starts],
        "upper_cut": cells.upper[starts],
        "x_spread": predictor_spread(block),
        "variance_power": priors.variance_power(block),
        "on_shares": int(priors.on_shares(block)),
        "prior_threshold": priors.wide("threshold"),
        "prior_gap": priors.wide("gap"),
        "prior_sd": priors.sds(block),
        **coordinates.stan_data,
    }
    accept = coordinates.target_accept
    return StanProblem(STAN / "ordinal.stan", data, whitening, target_accept=accept), coordinates


def _maximum(
    prepared: Prepared,
    rows: StageRows,
    grouping: Grouping,
    start: Floats,
    priors: TraitPriors | None,
    notes: list[str],
) -> GroupedEstimation:
    """`priors` penalise a trait that has no maximum of its own."""
    (block,), unit, names = rows.data.layout.blocks, prepared.model.link_sd, _names(prepared)
    grouped = GroupedRows(rows, rows.groups[:, 0])
    top = grouped.maximise(first_guess(start), partial(penalised, block, priors))
    own, log_sd, covariance = top.x[:-1], top.x[-1], invert_curvature(top.hessian)
    unbounded = covariance[-1, -1] > _UNBOUNDED
    if at_zero := unbounded and log_sd < 0:
        notes = [*notes, f"{names[-1]} is at 0: the levels differ no more than chance allows."]
    by_own = prepared.matrix @ block.jacobian(own)
    jacobian = block_diag(by_own, float(not at_zero))
    free = np.append(prepared.restore(block.natural(own)), log_sd + np.log(unit))
    estimates = NormalApproximation.from_free(names, free, jacobian @ covariance @ jacobian.T)

    modes = grouped.modes(top.x)
    modes = replace(
        modes,
        effect=modes.effect * unit,
        information=modes.information / unit**2,
        coupling=modes.coupling @ np.linalg.inv(by_own) / unit,
        sd=modes.sd * unit,
        row_information=modes.row_information / unit**2,
    )
    verdict = judge_search(top.converged and (at_zero or not unbounded))
    loglik = top.value - (log_prior(block, priors, top.x)[0] if priors else 0)
    return GroupedEstimation(
        estimates, verdict, GroupEffects(grouping.levels, modes), notes, loglik
    )


def _names(prepared: Prepared) -> list[Name]:
    return [*prepared.model.naming.names, *sd_names(prepared.model.groups)]
