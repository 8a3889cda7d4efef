"""The mortality of a cemetery given a reference model: a cut posterior (Plummer 2015).

The reference's error is shared by everyone, so it does not average out. The result is the pool of
the posteriors under many draws of the reference, each with the same weight: the cemetery never
changes the reference. Stan samples the central posterior, that of the curves averaged over the
draws, so its chains have one target. Importance resampling moves their draws to each of the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from limen.age import ModelSet
from limen.inference import (
    Mixing,
    NutsRun,
    Sampler,
    StanProblem,
    Whitening,
    judge_draws,
    measure_mixing,
)
from limen.mortality.cemetery import Cemetery
from limen.mortality.columns import Columns
from limen.mortality.estimation import MortalityDraws
from limen.mortality.hazards import PRIOR_AGE, Law, Priors
from limen.mortality.identify import check_identified, infant_notes, prior_notes
from limen.mortality.with_reference.group_weights import GroupWeights
from limen.mortality.with_reference.one_group import GroupPosterior
from limen.mortality.with_reference.resampling import importance_resample
from limen.numerics import Floats, Maximum
from limen.resources import STAN

#: A fit fails if over this share of the reference's draws has fewer effective proposals than this.
_MOST_POOR, _POOR = 0.02, 10


@dataclass(frozen=True)
class Group:
    """One group's people, and their central posterior."""

    weights: GroupWeights
    central: GroupPosterior
    mode: Maximum

    @classmethod
    def of(cls, weights: GroupWeights, count: Floats, law: Law, priors: Priors) -> Self:
        """From the weights of distinct people, and how many there are of each."""
        central = weights.central()
        central = (central / central.sum(axis=1, keepdims=True)).round(12)  # shorter as text
        return cls(weights, *GroupPosterior(law, priors, central, count).centred())

    def pooled(self, draws: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The pool, from the central posterior's draws (n, term), and the effective sizes."""
        if (size := self.weights.draws) == 1:
            return draws, np.empty(0)
        wanted = np.bincount(np.arange(len(draws)) * size // len(draws), minlength=size)
        targets = (pair for pair in zip(self.weights.by_draw(), wanted, strict=True) if pair[1])
        return importance_resample(self.central, self.mode, draws, targets, rng)


def group_weights(
    cemetery: Cemetery, groups: int, law: Law, by_draw: bool = True
) -> Iterator[tuple[GroupWeights, Floats]]:
    """For each group, the weights of its distinct people and how many there are of each."""
    for number in range(groups):
        evidence, inverse = cemetery.of_group(number).distinct()
        yield GroupWeights.of(evidence, law, by_draw), np.bincount(inverse).astype(float)


def prepare_groups(cemetery: Cemetery, columns: Columns, law: Law, priors: Priors) -> list[Group]:
    """Each group, ready to sample, or an InputError if its data cannot identify the law."""
    groups, weights = [], group_weights(cemetery, len(columns.groups), law)
    for label, own in zip(columns.groups, weights, strict=True):
        groups.append(Group.of(*own, law, priors))
        check_identified(groups[-1].central, columns.place(label))
    return groups


def referenced_problem(groups: list[Group]) -> StanProblem:
    """The program with its data. Its free vector holds each term in turn, for every group."""
    posteriors = [group.central for group in groups]
    law, (mean, sd) = posteriors[0].law, posteriors[0].prior
    weights = [posterior.weights for posterior in posteriors]
    data = {
        **law.stan_data,
        "K": len(groups),
        "P": sum(map(len, weights)),
        "group_end": np.cumsum([0, *map(len, weights)]),
        "weights": np.vstack(weights).T,
        "count": np.concatenate([posterior.count for posterior in posteriors]),
        "n_terms": len(mean),
        "pivot": [posterior.pivot - law.low for posterior in posteriors],
        "prior_mean": mean,
        "prior_sd": sd,
        "prior_age": PRIOR_AGE,
    }
    order = np.arange(len(groups) * len(mean)).reshape(len(groups), -1).T.ravel()
    centre = np.concatenate([group.mode.x for group in groups])
    whitener = block_diag(*(group.mode.root() for group in groups))
    whitening = Whitening(centre[order], whitener[order])
    return StanProblem(STAN / "mortality_with_reference.stan", data, whitening, has_ml=False)


def sample_central(
    groups: list[Group], columns: Columns, sampler: Sampler, seed: int
) -> tuple[Floats, NutsRun]:
    """Stan's draws of the central posterior: the free vectors, and what is reported."""
    names = columns.names(groups[0].central.law)
    return referenced_problem(groups).sample(names, partial(_report, groups), sampler, seed)


def _report(groups: list[Group], free: Floats) -> Floats:
    terms = [group.central.terms(free[..., g :: len(groups)]) for g, group in enumerate(groups)]
    return groups[0].central.law.quantities(np.stack(terms, axis=2))


def sample_with_reference(
    references: ModelSet, groups: list[Group], columns: Columns, sampler: Sampler, seed: int
) -> MortalityDraws:
    """Run Stan, resample its draws for those of any references, and judge both steps."""
    law, step = groups[0].central.law, len(groups)
    free, run = sample_central(groups, columns, sampler, seed)
    notes = prior_notes(law, law.terms_of(run.draws), groups[0].central.priors, columns)
    notes += infant_notes([group.central for group in groups])
    flat, rng, poor = free.reshape(-1, free.shape[-1]), np.random.default_rng(seed), 0.0
    for g, group in enumerate(groups):
        flat[:, g::step], sizes = group.pooled(flat[:, g::step].copy(), rng)
        poor = max(poor, np.sum(sizes < _POOR) / max(len(sizes), 1))

    pool = _report(groups, flat.reshape(free.shape))
    draws = replace(run.draws, values=pool, measured=_both(run.draws.mixing, measure_mixing(pool)))
    diagnostics = judge_draws(draws)
    problems = [] if references.diagnostics.converged else ["the reference model did not converge"]
    if poor > _MOST_POOR:
        problems.append(
            f"the posterior changes shape too much under {poor:.0%} of the reference's draws "
            "(try a hazard with fewer terms)"
        )
    if problems:
        all_problems = (*diagnostics.problems, *problems)
        diagnostics = replace(diagnostics, converged=False, problems=all_problems)
    return MortalityDraws(draws, diagnostics, references, notes)


def _both(chains: Mixing, pool: Mixing) -> Mixing:
    """R-hat of Stan's chains, and the lesser of their ESS and the pool's.

    Draws under one value of the reference stand together, so the pool's ESS counts those values.
    A modal age at the youngest age can be constant in the chains, and then has the pool's R-hat.
    """
    r_hat = np.where(np.isnan(chains.r_hat), pool.r_hat, chains.r_hat)
    return Mixing(
        np.fmin(chains.ess_bulk, pool.ess_bulk), np.fmin(chains.ess_tail, pool.ess_tail), r_hat
    )
