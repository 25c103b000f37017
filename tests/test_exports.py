"""A user can name the class of every result."""

import inspect

import jeffreys as jf
from jeffreys.spec import registry


def test_every_kind_of_result_is_exported():
    def kinds(base):
        return {kind for one in base.__subclasses__() for kind in (one, *kinds(one))}

    registry.all_specs()
    exported = [getattr(jf, name) for name in dir(jf)]
    own = [kind for kind in kinds(jf.Result) if kind.__module__.startswith("jeffreys.")]
    assert not [kind for kind in own if not inspect.isabstract(kind) and kind not in exported]
