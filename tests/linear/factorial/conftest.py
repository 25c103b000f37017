"""The ANOVA model as its paper states it, with a covariance matrix of all the rows."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats


class Dense:
    """One model, such as "a + s + s:a". It uses no contrasts, cells, strata or eliminations."""

    def __init__(
        self,
        data,
        model,
        random=(),
        covariates=(),
        scales=(0.5, 1, 2**0.5 / 4),
        y="y",
        nesting=None,
    ):
        """`nesting` has, for a term, its fixed factors that have indicators."""
        nesting = nesting or {}
        self.y = np.asarray(data[y], float)
        self.kernels, self.scales, self.terms, columns = [], [], [], []
        for term in model.split(" + ") if model else ():
            kernel, slope = np.ones((len(self.y),) * 2), None
            for name in term.split(":"):
                values = np.asarray(data[name])
                if name in covariates:
                    slope = (values - values.mean()) / values.std() / 2**0.5
                else:
                    is_centred = name not in random and name not in nesting.get(term, ())
                    same = values[:, None] == values
                    kernel = kernel * (same - is_centred / len(set(values)))
            is_random = bool(set(term.split(":")) & set(random))
            if slope is None or is_random:
                self.kernels.append(kernel if slope is None else kernel * np.outer(slope, slope))
                self.terms.append(term)
                self.scales.append(scales[is_random])
            else:
                columns.append(kernel * slope[:, None])
        if columns:
            centred = np.hstack(columns) - np.hstack(columns).mean(0)
            self.kernels.append(len(self.y) * centred @ np.linalg.pinv(centred, 1e-11))
            self.terms.append("covariates")
            self.scales.append(scales[2])
        rows = len(self.y)
        self.basis = np.linalg.svd(np.ones((1, rows)))[2][1:]
        self.centred = np.reshape(
            [self.basis @ k @ self.basis.T for k in self.kernels], (-1, rows - 1, rows - 1)
        )

    def covariance(self, log_g):
        return np.eye(len(self.y) - 1) + np.tensordot(np.exp(log_g), self.centred, 1)

    def log_density(self, log_g):
        """The Bayes factor given the g's, times their prior density in logs."""
        z = self.basis @ self.y
        root = np.linalg.cholesky(self.covariance(log_g))
        white = np.zeros((len(log_g), len(z)))
        for i in range(len(z)):
            white[:, i] = (z[i] - np.vecdot(root[:, i], white)) / root[:, i, i]
        log_det = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(1)
        prior = stats.invgamma.logpdf(np.exp(log_g), 0.5, scale=np.square(self.scales) / 2) + log_g
        return prior.sum(1) - log_det - len(z) / 2 * np.log((white**2).sum(1) / (z @ z))

    def grid(self, step=0.3, high=24):
        """Nodes of an even grid, with their log weights in the Bayes factor."""
        axes = [np.arange(2 * np.log(scale) - 4.5, high, step) for scale in self.scales]
        nodes = np.array(list(product(*axes)))
        pieces = np.array_split(nodes, 1 + len(nodes) // 500)
        return nodes, np.hstack([self.log_density(p) for p in pieces]) + len(axes) * np.log(step)

    def log_bf(self, **grid):
        return special.logsumexp(self.grid(**grid)[1]) if self.scales else 0.0


@pytest.fixture
def dense():
    return Dense
