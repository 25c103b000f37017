"""Bayes estimates and Bayes factors.

A likelihood and a prior give a posterior and its evidence. A Bayes estimate minimises a loss
under the posterior, and a Bayes factor is a ratio of two evidences.

Every public name loads on first use, from the module that `__init__.pyi` gives for it.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
