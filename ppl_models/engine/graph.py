"""A PyMC model's density as a graph of one flat, unconstrained vector, with the data as explicit inputs.

Shapes are inputs too, so the graph is built once for a model and its priors, and then serves every data set.
"""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import clone_replace, graph_replace
from pytensor.graph.traversal import ancestors

from ppl_models.arrays import Tensor
from ppl_models.engine.program import Program
from ppl_models.engine.rewrites import simplify, stabilise
from ppl_models.engine.staging import Staged, independent_of
from ppl_models.parts.declaration import declarations
from ppl_models.parts.rows import SUFFIX, by_row

_pytensor_in_use = threading.RLock()


@contextmanager
def without_c_compiler() -> Iterator[None]:
    """A context in which folding a constant does not call the C compiler, and no variable records its call stack.

    Those settings belong to the whole process, so threads take turns, and each puts back what the user had.
    """
    with _pytensor_in_use, pytensor.config.change_flags(cxx="", traceback__limit=0):
        yield


class Graph:
    """Inputs, in order: the model's data, the row weights, each free variable's shape, and the Jacobian switch."""

    def __init__(self, model: pm.Model, scales: Collection[str]) -> None:
        self.model = model
        self.data = {v.name.removesuffix(SUFFIX): v.type(v.name) for v in model.data_vars}
        self._explicit = dict(zip(model.data_vars, self.data.values(), strict=True))
        self._variables = {v.name: v for v in [*model.free_RVs, *model.deterministics]}
        self.declared = declarations(model)
        self.reported = [*self.declared, *(v.name for v in model.deterministics if v.name not in self.declared)]
        self.point = pt.vector("point")
        self._weights = pt.vector("weights")
        self._with_jacobian = pt.scalar("jacobian")
        shapes = [pt.tensor(dtype="int64", shape=(value.ndim,)) for value in model.value_vars]
        self.inputs = [*self.data.values(), self._weights, *shapes, self._with_jacobian]
        self._replacements = self._explicit | _unpack(self.point, model.value_vars, shapes)
        self._rows = [self._weights, *(variable for name, variable in self.data.items() if name not in scales)]

    def _flatten(self, outputs: list[Tensor]) -> list[Tensor]:
        """The outputs as functions of the flat point and the explicit inputs."""
        return graph_replace(outputs, self._replacements, strict=False)

    @cached_property
    def _terms(self) -> list[Tensor]:
        """The log-likelihood, the log prior (as power-scaling takes it), and the Jacobian term that completes them.

        With the switch on, the sum is the density that is sampled. With it off, the sum is the density of the
        reported parameters, whose mode is the MAP.
        """
        model = self.model
        terms = model.logp([*model.observed_RVs, *model.free_RVs, *model.potentials], jacobian=False, sum=False)
        observed = len(model.observed_RVs)
        likelihood = by_row(terms[:observed]) @ self._weights
        prior = pt.add(*(term.sum() for term in terms[observed:]))
        of_transforms = [
            transform.log_jac_det(model.rvs_to_values[rv], *rv.owner.inputs).sum()
            for rv in model.free_RVs
            if (transform := model.rvs_to_transforms[rv])
        ]
        of_declarations = [declaration.log_jacobian for declaration in self.declared.values()]
        bases = [declaration.log_base for declaration in self.declared.values()]
        sums = [sum(part, pt.zeros(())) for part in (of_transforms, of_declarations, bases)]
        to_free, to_reported, base = model.replace_rvs_by_values(sums)
        jacobian = self._with_jacobian * to_free - (1 - self._with_jacobian) * to_reported
        return stabilise(self._flatten([likelihood, prior - base, jacobian + base]))

    @cached_property
    def halves(self) -> tuple[Staged, Staged]:
        """The three terms as two functions, so that the rows can be scored a tile at a time.

        The first needs no rows. It gives the log prior, the Jacobian term, and the values that the likelihood depends
        on. The second takes those values, and gives the log-likelihood.
        """
        likelihood, *others = self._terms
        values = [v for v in independent_of(self._rows, [likelihood]) if self.point in ancestors([v])]
        stand_ins = [value.type() for value in values]
        from_values = clone_replace([likelihood], dict(zip(values, stand_ins, strict=True)))
        return Staged([self.point], self.inputs, [*others, *values]), Staged(stand_ins, self.inputs, from_values)

    @cached_property
    def gradient(self) -> Staged:
        """The log density and its gradient."""
        total = pt.add(*self._terms)
        return Staged([self.point], self.inputs, simplify([total, pt.grad(total, self.point)]))

    @cached_property
    def parameters(self) -> Staged:
        """The reported parameters."""
        values = self.model.replace_rvs_by_values([self._variables[name] for name in self.reported])
        return Staged([self.point], self.inputs, simplify(self._flatten(values)))

    @cached_property
    def declared_inputs(self) -> dict[str, Program]:
        """For each parameter, a function from the data to its declaration's inputs."""
        return {
            name: Program(self.model.data_vars, list(declaration.inputs)) for name, declaration in self.declared.items()
        }

    @cached_property
    def unconstrain(self) -> Program:
        """From the data and the free variables' values to the values that the samplers move."""
        model = self.model
        values = [rv.type() for rv in model.free_RVs]
        transforms: list[Any] = [model.rvs_to_transforms[rv] for rv in model.free_RVs]
        outputs = [
            transform.forward(value, *rv.owner.inputs) if transform else value
            for rv, value, transform in zip(model.free_RVs, values, transforms, strict=True)
        ]
        return Program([*model.data_vars, *values], outputs)


def _unpack(point: Tensor, values: list[Tensor], shapes: list[Tensor]) -> dict[Tensor, Tensor]:
    """Each value variable as its own stretch of the flat point."""
    pieces = {}
    start = pt.constant(0, dtype="int64")
    for value, shape in zip(values, shapes, strict=True):
        end = start + (shape.prod() if value.ndim else 1)
        piece = point[start:end] if value.ndim else point[start]
        pieces[value] = value.type.filter_variable(piece.reshape(shape, ndim=value.ndim) if value.ndim > 1 else piece)
        start = end
    return pieces
