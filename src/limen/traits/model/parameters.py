"""The model's parameters: as one flat vector, on a free scale, and as arrays over draws.

Trait d of a person with mean predictors x and scale predictors w has the latent value

    x @ coef[d] + exp(w @ scale[d]) * residual[d],    residual ~ normal(0, corr).

Under a link, a staged trait's residual is the point that has that normal score.

The flat vector holds each trait's cuts, coef and scale in turn, then the pairs of ``corr``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from limen.numerics import (
    Floats,
    Ints,
    Link,
    constrain_corr,
    from_pairs,
    to_pairs,
    unconstrain_corr,
)
from limen.traits.model.cells import Cells, measured_cells, stage_cells


@dataclass(frozen=True)
class Block:
    """One trait's part of the flat vector.

    On the free scale its cuts become the cut numbered ``anchor``, then the log of each gap. The
    anchor is the best known cut, so that doubt about a rare end stage stays in one number.
    """

    n_cuts: int
    anchor: int
    mean_columns: Ints  # of x
    scale_columns: Ints  # of w
    resolution: float = 0  # the width of a measurement; 0 for stages
    spread: Floats | None = None  # the covariance of its standardised mean columns, for its prior
    link: Link | None = None  # None for a normal residual

    @property
    def size(self) -> int:
        return self.n_cuts + len(self.mean_columns) + len(self.scale_columns)

    @property
    def coef(self) -> slice:
        return slice(self.n_cuts, self.n_cuts + len(self.mean_columns))

    @property
    def scale(self) -> slice:
        return slice(self.coef.stop, self.coef.stop + len(self.scale_columns))

    @property
    def gaps(self) -> slice:
        return slice(1, self.n_cuts)

    @cached_property
    def _sums(self) -> Floats:
        """The matrix that adds gaps to the anchor, or takes them from it."""
        sums, cut = np.eye(self.size), np.arange(self.n_cuts)
        sums[: self.n_cuts, : self.n_cuts] = np.tri(self.n_cuts) - (self.anchor >= cut) * (cut > 0)
        return sums

    def natural(self, free: Floats) -> Floats:
        """From the free scale, over any leading axes."""
        steps = free.copy()
        steps[..., self.gaps] = np.exp(free[..., self.gaps])
        return steps @ self._sums.T

    def free(self, natural: Floats) -> Floats:
        """The reverse of `natural`."""
        free = natural.copy()
        free[..., 0] = natural[..., self.anchor]
        free[..., self.gaps] = np.log(np.maximum(np.diff(natural[..., : self.n_cuts]), 1e-300))
        return free

    def jacobian(self, free: Floats) -> Floats:
        """The derivatives of `natural`, (natural, free)."""
        jacobian = self._sums.copy()
        jacobian[:, self.gaps] *= np.exp(free[self.gaps])
        return jacobian

    def chain_rule(self, free: Floats, gradient: Floats, hessian: Floats) -> tuple[Floats, Floats]:
        """A function's derivatives on the free scale, from those on the natural scale."""
        jacobian = self.jacobian(free)
        gradient, hessian = gradient @ jacobian, jacobian.T @ hessian @ jacobian
        hessian[self.gaps, self.gaps] += np.diag(gradient[self.gaps])
        return gradient, hessian


@dataclass(frozen=True)
class Layout:
    """Every trait's block, and the widths of x and w."""

    blocks: tuple[Block, ...]
    n_mean: int
    n_scale: int

    def __len__(self) -> int:
        return len(self.blocks)

    @cached_property
    def parts(self) -> list[tuple[Block, slice]]:
        """Each block with its place in the flat vector."""
        ends = pairwise(accumulate((block.size for block in self.blocks), initial=0))
        return [(block, slice(*end)) for block, end in zip(self.blocks, ends, strict=True)]

    @property
    def n_margin(self) -> int:
        """How many parameters come before the correlations."""
        return sum(block.size for block in self.blocks)

    @cached_property
    def n_cuts(self) -> Ints:
        return np.array([block.n_cuts for block in self.blocks])

    @cached_property
    def mean_columns(self) -> Ints:
        """Each trait's columns of x, (D, P), padded with column 0."""
        return _padded([block.mean_columns for block in self.blocks])

    @cached_property
    def scale_columns(self) -> Ints:
        """Each trait's columns of w, (D, Q), likewise."""
        return _padded([block.scale_columns for block in self.blocks])

    def own_x(self, x: Floats, traits: Any = slice(None)) -> Floats:
        """Each trait's mean predictors, (trait, row, P)."""
        return x[:, self.mean_columns[traits]].swapaxes(0, 1)

    @cached_property
    def gaps(self) -> Ints:
        """Where the log gaps are on the free scale."""
        return np.concatenate([np.arange(at.start, at.stop)[b.gaps] for b, at in self.parts])

    @cached_property
    def resolution(self) -> Floats:
        return np.array([block.resolution for block in self.blocks], dtype=float)

    @cached_property
    def log_width(self) -> Floats:
        """What turns a cell's log probability into a log density: 0 for a staged trait."""
        return np.log(np.where(self.resolution > 0, self.resolution, 1))

    def natural(self, free: Floats) -> Floats:
        """Flat vectors from the free scale, which is Stan's, over any leading axes."""
        corr = constrain_corr(free[..., self.n_margin :], len(self))
        margins = [block.natural(free[..., at]) for block, at in self.parts]
        return np.concatenate([*margins, to_pairs(corr)], axis=-1)

    def free(self, natural: Floats) -> Floats:
        """The reverse of `natural`."""
        corr = from_pairs(natural[..., self.n_margin :], len(self))
        margins = [block.free(natural[..., at]) for block, at in self.parts]
        return np.concatenate([*margins, unconstrain_corr(corr)], axis=-1)

    def unpack(self, flat: Floats, pairs: Floats | None = None) -> "Parameters":
        """Arrays from flat vectors (S, size). ``pairs`` replaces their correlations."""
        flat = np.atleast_2d(flat)
        cuts = np.full((len(self), self.n_cuts.max() + 2, len(flat)), np.inf)
        cuts[:, 0] = -np.inf
        coef = np.zeros((*self.mean_columns.shape, len(flat)))
        scale = np.zeros((*self.scale_columns.shape, len(flat)))
        for d, (block, at) in enumerate(self.parts):
            own = flat[:, at].T
            cuts[d, 1 : block.n_cuts + 1] = own[: block.n_cuts]
            coef[d, : len(block.mean_columns)] = own[block.coef]
            scale[d, : len(block.scale_columns)] = own[block.scale]
        pairs = flat[:, self.n_margin :] if pairs is None else np.atleast_2d(pairs)
        return Parameters(self, cuts, coef, scale, from_pairs(pairs, len(self)))


@dataclass(frozen=True)
class Parameters:
    """S draws of the parameters, padded with zeros to the widest trait."""

    layout: Layout
    cuts: Floats  # (D, most cuts + 2, S), from -inf to inf
    coef: Floats  # (D, P, S), for the columns `Layout.mean_columns`
    scale: Floats  # (D, Q, S)
    corr: Floats  # (S or 1, D, D)

    def __len__(self) -> int:
        return int(self.cuts.shape[-1])

    def __getitem__(self, draws: slice | Ints) -> Self:
        corr = self.corr[draws] if len(self.corr) > 1 else self.corr
        return self._map(lambda part: part[..., draws], corr)

    def _map(self, change: Callable[[Floats], Floats], corr: Floats) -> Self:
        """With these correlations, and a change to each array whose last axis is the draws."""
        cuts, coef, scale = map(change, (self.cuts, self.coef, self.scale))
        return replace(self, cuts=cuts, coef=coef, scale=scale, corr=corr)

    @cached_property
    def centre(self) -> Self:
        """The mean of the draws, as a single draw."""
        corr = self.corr.mean(axis=0, keepdims=True)
        return self._map(lambda part: part.mean(axis=-1, keepdims=True), corr)

    def independent(self) -> Self:
        """The same draws with no correlations."""
        return replace(self, corr=np.eye(len(self.layout))[None])

    def cuts_at(self, x: Floats, d: int) -> Floats:
        """Trait d's cuts from -inf to inf, (row, cut, S). Parallel ones have one row for all."""
        return self.cuts[None, d, : self.layout.n_cuts[d] + 2]

    def _ends(self, cells: Cells, x: Floats, traits: Ints) -> tuple[Floats, Floats]:
        """The cuts on either side of each cell, (trait, row, S)."""
        own = traits[:, None]
        return self.cuts[own, cells.lower.T[traits]], self.cuts[own, cells.upper.T[traits]]

    def latent(self, x: Floats, w: Floats, traits: Any = slice(None)) -> tuple[Floats, Floats]:
        """The latent means and sds, (trait, row, S). The sds may have length 1 in S."""
        mean = self.layout.own_x(x, traits) @ self.coef[traits]
        if not self.layout.n_scale:
            return mean, np.ones((*mean.shape[:2], 1))
        log_sd = w[:, self.layout.scale_columns[traits]].swapaxes(0, 1) @ self.scale[traits]
        return mean, np.exp(np.clip(log_sd, -100, 100))

    def probits(self, x: Floats, w: Floats, d: int) -> Floats:
        """Trait d's thresholds in residual sds from its latent mean, (row, transition, S)."""
        mean, sd = self.latent(x, w, [d])
        cuts = self.cuts[d, 1 : self.layout.n_cuts[d] + 1]
        return np.asarray((cuts - mean[0, :, None]) / sd[0, :, None])

    def edges(
        self,
        cells: Cells,
        x: Floats,
        w: Floats,
        traits: Ints | None = None,
        shift: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """The ends of each cell as normal scores of the residual, (trait, row, S).

        `shift` is each row's group effect, (row, S).
        """
        traits = np.arange(len(self.layout)) if traits is None else traits
        mean, sd = self.latent(x, w, traits)
        mean = mean if shift is None else mean + shift
        lower, upper = (end - mean for end in self._ends(cells, x, traits))
        if self.layout.n_scale:
            value, half = cells.value.T[traits], self.layout.resolution[traits, None] / 2
            lower = (lower + (value - half)[..., None]) / sd
            upper = (upper + (value + half)[..., None]) / sd
        for k, d in enumerate(traits):
            if link := self.layout.blocks[d].link:
                lower[k], upper[k] = link.to_normal(lower[k]), link.to_normal(upper[k])
        return lower, upper

    def boxes(self, cells: Cells, x: Floats, w: Floats) -> tuple[Floats, Floats]:
        """The edges at the mean of the draws, (row, trait)."""
        lower, upper = self.centre.edges(cells, x, w)
        return lower[..., 0].T, upper[..., 0].T

    def observe(self, x: Floats, w: Floats, residual: Floats, shift: Floats | float = 0) -> Cells:
        """The cells of people with these normal scores (trait, row), at the mean of the draws.

        `shift` is each row's group effect.
        """
        centre = self.centre
        mean, sd = centre.latent(x, w)
        traits = []
        for d, (block, z) in enumerate(zip(self.layout.blocks, residual, strict=True)):
            error = block.link.from_normal(z) if block.link else z
            latent = mean[d, :, 0] + shift + sd[d, :, 0] * error
            cuts = centre.cuts_at(x, d)[:, 1:-1, 0]
            if block.resolution:
                traits.append(measured_cells(latent - cuts[:, 0]))
            else:
                stage = (cuts < latent[:, None]).sum(axis=1)
                traits.append(stage_cells(stage, stage, block.n_cuts + 1))
        return Cells.join(traits)


def _padded(columns: list[Ints]) -> Ints:
    padded = np.zeros((len(columns), max(map(len, columns))), dtype=np.intp)
    for row, own in zip(padded, columns, strict=True):
        row[: len(own)] = own
    return padded
