"""Slices of the joint density: the inner parameter's distribution at values of the outer one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys.inference.quadrature2d.adaptive import interpolate
from jeffreys.inference.quadrature2d.density import JointDensity, prior_map
from jeffreys.inference.quadrature2d.expectation import Conditionals, padded
from jeffreys.inference.quadrature2d.interpolant import MOST_PANELS, LogDensityInterpolant
from jeffreys.inference.quadrature2d.peaks import find_peaks
from jeffreys.inference.quadrature2d.ridges import Ridges
from jeffreys.numerics.arrays import FloatArray, Floats, IntArray, LogValue, chunks, take_rows
from jeffreys.numerics.special import log_sum_exp

# A slice this many log units below the heaviest gets few panels. A likelihood is often mere
# rounding noise there.
_LIGHT, _FEW_PANELS = 45.0, 40


@dataclass
class Slicer:
    """What is known of where the mass of a slice lies.

    Each slice is searched for peaks at the inner values `hints`, and where `ridges` cross it. A
    peak may be a mere shoulder in a slice, so a panel also ends where `narrow_ridges` cross it,
    and at the inner values `edges`. A slice that is `depth` log units below the heaviest can change
    no digit of the evidence, so Laplace's approximation serves.
    """

    density: JointDensity
    hints: FloatArray
    ridges: Ridges
    narrow_ridges: Ridges
    edges: FloatArray
    depth: float = 200.0

    def __call__(
        self, x: FloatArray, on_atoms: bool = False, log_top: Floats = -np.inf
    ) -> Iterator["Slices"]:
        """In chunks that bound the memory. The arguments are those of `Slices`."""
        atoms = self.density.axes[self.density.inner].atoms.size
        for part in chunks(x.size, max(1, min(256, 2**20 // (1 + atoms + 4 * self.edges.size)))):
            yield Slices(self, x[part], on_atoms, np.broadcast_to(log_top, x.shape)[part])


class Slices:
    """One slice for each x. `on_atoms` says that the values x are point masses.

    `log_top` is the log mass that each slice would have if it were the heaviest. The slices at the
    rows `dense` have a density; `peaks` and the interpolant number only those.
    """

    def __init__(self, slicer: Slicer, x: FloatArray, on_atoms: bool, log_top: FloatArray) -> None:
        self.density, self.x, self.on_atoms, self._log_top = slicer.density, x, on_atoms, log_top
        self._depth = slicer.depth
        axes, which = self.density.inner_axes(x)
        self.atoms = padded([axis.atoms for axis in axes])[which]
        self.atom_logs = np.full(self.atoms.shape, -np.inf)
        rows, columns = np.nonzero(~np.isnan(self.atoms))
        self.atom_logs[rows, columns] = self.density.log(
            x[rows], self.atoms[rows, columns], (on_atoms, True)
        )
        self.dense = np.flatnonzero(np.array([axis.has_density for axis in axes])[which])
        x, which = x[self.dense], which[self.dense]
        self.maps = prior_map(axes).take(which)
        kinks, edges = padded([axis.kinks for axis in axes]), np.tile(slicer.edges, (x.size, 1))
        self._breaks = np.hstack([kinks[which], slicer.narrow_ridges.crossings(x), edges])
        ridges = slicer.ridges.crossings(x)
        points = [
            padded([axis.grid for axis in axes])[which],
            np.tile(slicer.hints, (x.size, 1)),
            ridges,
            (ridges[:, :-1] + ridges[:, 1:]) / 2,
        ]
        self.peaks = find_peaks(self.log_f, self.maps, np.hstack(points))

    def log_f(self, y: FloatArray, owner: IntArray) -> FloatArray:
        return self.density.log(self.x[self.dense[owner]], y, (self.on_atoms, False))

    def with_atoms(self, dense_logs: FloatArray) -> FloatArray:
        logs = log_sum_exp(self.atom_logs, axis=1)
        logs[self.dense] = np.logaddexp(logs[self.dense], dense_logs)
        return logs

    @cached_property
    def laplace(self) -> FloatArray:
        """Each slice's log mass to within a unit or so, from its heaviest peak."""
        return self.with_atoms(self.peaks.highest(self.dense.size))

    @cached_property
    def _fit(self) -> tuple[LogDensityInterpolant, LogValue]:
        deep = self.laplace < self._log_top - self._depth
        peaks = take_rows(self.peaks, ~deep[self.dense[self.peaks.owner]])
        light = (self.laplace < self._log_top - _LIGHT)[self.dense]
        most = np.where(light, _FEW_PANELS + self._breaks.shape[1], MOST_PANELS)
        interpolant, dense = interpolate(
            self.log_f, self.maps, peaks, self._breaks, self.density.tolerance, most_panels=most
        )
        error = np.zeros(self.x.shape)
        error[self.dense] = dense.error
        logs = np.where(deep, self.laplace, self.with_atoms(dense.log))
        return interpolant, LogValue(logs, np.where(deep, 1, error))

    @property
    def interpolant(self) -> LogDensityInterpolant:
        return self._fit[0]

    @property
    def total(self) -> LogValue:
        """Each slice's log mass."""
        return self._fit[1]

    def quantile(self, q: FloatArray, row: IntArray) -> FloatArray:
        """A map from uniform q to each row's distribution: to its atoms first, then its density."""
        shares = np.nan_to_num(np.exp(self.atom_logs - self.total.log[:, None]))
        held = shares.sum(axis=1)
        on_atom = (q < held[row]) | ~np.isin(row, self.dense[self.interpolant.owners])
        y = np.full(q.shape, np.nan)
        if self.atoms.size:
            start = (np.cumsum(held) - held)[row]
            index = np.searchsorted(np.cumsum(shares), start + q * (1 - 1e-9) + 1e-10)
            y[on_atom] = self.atoms.take(index[on_atom], mode="clip")
        if (rest := ~on_atom).any():
            within = (q - held[row])[rest] / (1 - held[row][rest])
            y[rest] = self.interpolant.quantile(within, np.searchsorted(self.dense, row[rest]))
        return y

    def conditionals(self) -> Conditionals:
        interpolant, (log_total, errors) = self.interpolant, self.total
        owners, panels = interpolant.owners, interpolant.panels
        rows = self.dense[owners]

        def log_pdf(y: FloatArray, index: IntArray) -> FloatArray:
            allowed = self.density.tolerance + 10 * errors[rows[index]]
            logs = interpolant.log_density(y, owners[index], allowed)
            unknown = np.isnan(logs)
            logs[unknown] = self.log_f(y[unknown], np.broadcast_to(owners[index], y.shape)[unknown])
            return logs - log_total[rows[index]]

        def by_owner(owner: IntArray, values: FloatArray) -> FloatArray:
            starts = np.searchsorted(owner, owners)
            return padded([part.ravel() for part in np.split(values, starts)[1:]])

        # With several peaks, edges beside each keep the gaps between them apart from their mass.
        peaks = take_rows(self.peaks, np.isin(self.peaks.owner, owners))
        own = self.maps.take(peaks.owner[:, None])._replace(centre=peaks.x[:, None])
        several = np.bincount(peaks.owner)[peaks.owner, None] > 1
        beside = own.from_logit(np.where(several, peaks.width[:, None] * (-4.5, 4.5), np.nan))
        edges = interpolant.maps.take(panels.owner[:, None]).x(np.c_[panels.left, panels.right])
        return Conditionals(
            x=self.x,
            atoms=self.atoms,
            atom_log_weights=self.atom_logs - log_total[:, None],
            dense=rows,
            low=self.maps.low[owners],
            high=self.maps.high[owners],
            log_pdf=log_pdf,
            quantiles=lambda levels: interpolant.quantile(levels, owners[:, None]),
            kinks=by_owner(panels.owner, edges),
            gaps=by_owner(peaks.owner, beside),
        )
