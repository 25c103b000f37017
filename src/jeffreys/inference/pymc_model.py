"""The evidence of a PyMC model, on the unbounded scale on which PyMC itself samples."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jeffreys.errors import InputError, import_extra
from jeffreys.inference.bridge import bridge
from jeffreys.inference.bridge_result import Evidence
from jeffreys.inference.draws import DrawsLike, Packing, by_name
from jeffreys.numerics.arrays import FloatArray, Seed
from jeffreys.text import argument, tr

if TYPE_CHECKING:
    import pymc
    from pytensor.compile import Function


def evidence_from_pymc(model: "pymc.Model", idata: DrawsLike, *, rng: Seed = None) -> Evidence:
    """The evidence of a PyMC model, by bridge sampling on its posterior draws.

    Parameters
    ----------
    model
        A `pymc.Model` whose free variables are continuous, with proper priors. A `Potential`
        counts as part of the likelihood. A transform that narrows a prior, such as `ordered`,
        conditions the prior, which is normalised again. A density that is not known to be
        normalised, such as `CAR` or a `CustomDist` with its own `logp`, is refused.
    idata
        What `pymc.sample` returned for it.
    rng
        The seed of the proposal's draws; a fixed one by default.

    Returns
    -------
    Evidence
        With `log_evidence` and `log_evidence_error`. `compare` takes it.
    """
    pm = import_extra("pymc", extra="pymc")
    from jeffreys.inference import pymc_priors

    if not isinstance(model, pm.Model) or not model.free_RVs:
        raise InputError(
            tr(
                "{name} must be a pymc.Model with free variables, but is {model!r}.",
                name=argument("model"),
                model=model,
            )
        )
    pymc_priors.require_normalised(model)
    mass = pymc_priors.log_prior_mass(model, rng)
    variables = model.free_RVs
    unbounded = [pymc_priors.unconstrained(model, variable) for variable in variables]
    draws = by_name(idata, [variable.name for variable in variables])
    _check_shapes(model, draws)
    forward = pm.compile(variables, unbounded, on_unused_input="ignore")
    given = [draws[variable.name].astype(variable.dtype, order="C") for variable in variables]
    chains, length = given[0].shape[:2]
    rows = _row_by_row(forward, [array.reshape(-1, *array.shape[2:]) for array in given])
    free = {
        value.name: np.reshape(column, (chains, length, *column[0].shape))
        for value, column in zip(model.value_vars, zip(*rows, strict=True), strict=True)
    }
    packing = Packing(free)
    log_p = pm.compile(model.value_vars, model.logp(jacobian=True), on_unused_input="ignore")
    # PyMC lets an angle run round and round; one turn holds the whole posterior.
    angles = [
        model.rvs_to_values[variable].name
        for variable in variables
        if model.rvs_to_transforms[variable] is pm.distributions.transforms.circular
    ]

    def log_density(points: FloatArray) -> FloatArray:
        values = packing.unpack(points)
        columns = [values[value.name].astype(value.dtype, order="C") for value in model.value_vars]
        with np.errstate(all="ignore"):
            logs = np.array(_row_by_row(log_p, columns), dtype=float)
        for name in angles:
            logs[(abs(values[name]) > np.pi).reshape(len(logs), -1).any(axis=1)] = -np.inf
        return np.where(np.isnan(logs), -np.inf, logs)  # As PyMC's samplers read a NaN.

    evidence = bridge(packing.pack(free), log_density, packing.labels, rng)
    return replace(
        evidence,
        log_evidence=evidence.log_evidence - float(mass.log),
        log_evidence_error=math.hypot(evidence.log_evidence_error, mass.error),
    )


def _row_by_row(function: "Function", arrays: list[FloatArray]) -> list[FloatArray]:
    """The arrays must have the function's own types, since checking them takes most of a call."""
    function.trust_input = True
    rows = ([array[at, ...] for at in range(len(array))] for array in arrays)
    return list(map(function, *rows))


def _check_shapes(model: "pymc.Model", draws: dict[str, FloatArray]) -> None:
    shapes = model.eval_rv_shapes()
    for name, array in draws.items():
        if array.shape[2:] != (shape := tuple(map(int, shapes[name]))):
            raise InputError(
                tr(
                    "{name!r} has shape {shape} in the model, but {drawn} in the draws. Give the "
                    "draws of this model.",
                    name=name,
                    shape=shape,
                    drawn=array.shape[2:],
                )
            )
