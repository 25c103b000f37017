"""Matplotlib's own share of a plot or a report: ready-made curves, at our size and resolution."""

import numpy as np
from matplotlib.figure import Figure


def figure(path):
    """A prior and a posterior, with an interval, a median, labels and a legend."""
    x, ax = np.linspace(-2, 2, 400), Figure((5.6, 3.5), layout="constrained").subplots()
    density = 1.6 * np.exp(-8 * (x - 0.5) ** 2)
    ax.plot(x, 1 / np.pi / (1 + x**2), "--", label="prior")
    ax.plot(x, density, label="posterior")
    ax.fill_between(x, density, where=abs(x - 0.5) < 0.49, label="95% interval")
    ax.plot(0.5, 0.5, "D", label="median")
    ax.set(xlabel="effect size", ylabel="density", title="A t-test")
    ax.legend(loc="upper left")
    ax.figure.savefig(path, dpi=300)
