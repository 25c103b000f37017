"""Quadrature in two parameters.

After a search for peaks, a smooth posterior with one peak is integrated on a product grid
(`product`), and any other by nested adaptive quadrature (`nested`). Either way the integral is
taken in both orders. Each order gives one marginal, and the two evidences check each other.
"""

from jeffreys.inference.quadrature2d.engine import applies, log_integral, posterior

__all__ = ["applies", "log_integral", "posterior"]
