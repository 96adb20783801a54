"""A PyMC model's density as a graph of one flat, unconstrained vector, with the data as explicit inputs.

Shapes are inputs too, so the graph is built once for a model and its priors, and then serves every data set.
"""

from functools import cached_property
from typing import Any

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import FunctionGraph, clone_replace, graph_replace, vectorize_graph
from pytensor.graph.rewriting.basic import MergeOptimizer
from pytensor.graph.traversal import toposort

from ppl_models.arrays import Tensor
from ppl_models.engine.program import Program
from ppl_models.engine.rewrites import simplify, stabilise
from ppl_models.parts.declaration import Declaration
from ppl_models.parts.rows import SUFFIX, by_row

without_c_compiler = pytensor.config.change_flags(cxx="")  # which folding a constant would otherwise call


class Staged:
    """Outputs in two stages: what depends on the data alone is computed once, by `prepare`."""

    def __init__(self, point: Tensor, inputs: list[Tensor], outputs: list[Tensor]) -> None:
        varying, fixed = {point}, list(outputs)
        for node in toposort(outputs):
            if varying.intersection(node.inputs) or not isinstance(node.outputs[0], pt.TensorVariable):
                varying.update(node.outputs)
                fixed += node.inputs
        fixed = [v for v in dict.fromkeys(fixed) if v not in varying and isinstance(v, pt.TensorVariable)]
        fixed = [v for v in fixed if not isinstance(v, pt.TensorConstant)]
        self.prepare = Program(inputs, fixed)
        self.point, self.prepared = point, [v.type() for v in fixed]
        self.outputs = clone_replace(outputs, dict(zip(fixed, self.prepared, strict=True)))

    @cached_property
    def batched(self) -> Program:
        """For a matrix of points, one in each row."""
        points = pt.matrix("points")
        outputs = vectorize_graph(self.outputs, {self.point: points})
        spread = [
            pt.broadcast_to(new, (points.shape[0], *new.shape)) if new.ndim == old.ndim else new
            for old, new in zip(self.outputs, outputs, strict=True)
        ]
        graph = FunctionGraph([points, *self.prepared], spread, clone=False)
        MergeOptimizer().rewrite(graph)
        return Program(graph.inputs, graph.outputs)


class Graph:
    """Inputs, in order: the model's data, the row weights, each free variable's shape, and the Jacobian switch."""

    def __init__(self, model: pm.Model) -> None:
        self.model = model
        self.data = {v.name.removesuffix(SUFFIX): v.type(v.name) for v in model.data_vars}
        self._explicit = dict(zip(model.data_vars, self.data.values(), strict=True))
        variables = [*model.free_RVs, *model.deterministics]
        self.declared: dict[str, Declaration] = {
            name: v.tag.declaration for name, v in model.named_vars.items() if hasattr(v.tag, "declaration")
        }
        self.reported = [*self.declared, *(v.name for v in model.deterministics if v.name not in self.declared)]
        self.point, weights, self._with_jacobian = pt.vector("point"), pt.vector("weights"), pt.scalar("jacobian")
        shapes = [pt.tensor(dtype="int64", shape=(value.ndim,)) for value in model.value_vars]
        self.inputs = [*self.data.values(), weights, *shapes, self._with_jacobian]
        self._replacements = self._explicit | _unpack(self.point, model.value_vars, shapes)
        self._variables, self._weights = {v.name: v for v in variables}, weights

    def _flatten(self, outputs: list[Tensor]) -> list[Tensor]:
        return graph_replace(outputs, self._replacements, strict=False)

    @cached_property
    def _terms(self) -> list[Tensor]:
        """The log-likelihood, the log prior of the free variables, and the Jacobian term that completes them.

        With the switch on, the sum is the density that is sampled. With it off, the sum is the density of the
        reported parameters, whose mode is the MAP.
        """
        model = self.model
        terms = model.logp([*model.observed_RVs, *model.free_RVs, *model.potentials], jacobian=False, sum=False)
        observed = len(model.observed_RVs)
        likelihood, prior = by_row(terms[:observed]) @ self._weights, pt.add(*(t.sum() for t in terms[observed:]))
        transforms = [
            transform.log_jac_det(model.rvs_to_values[rv], *rv.owner.inputs).sum()
            for rv in model.free_RVs
            if (transform := model.rvs_to_transforms[rv])
        ]
        declared = [pt.as_tensor(declaration.log_jacobian) for declaration in self.declared.values()]
        inner, outer = model.replace_rvs_by_values([sum(transforms, pt.zeros(())), sum(declared, pt.zeros(()))])
        jacobian = self._with_jacobian * inner - (1 - self._with_jacobian) * outer
        return stabilise(self._flatten([likelihood, prior, jacobian]))

    @cached_property
    def terms(self) -> Staged:
        return Staged(self.point, self.inputs, self._terms)

    @cached_property
    def likelihood(self) -> Staged:
        return Staged(self.point, self.inputs, self._terms[:1])

    @cached_property
    def gradient(self) -> Staged:
        total = pt.add(*self._terms)
        return Staged(self.point, self.inputs, simplify([total, pt.grad(total, self.point)]))

    @cached_property
    def parameters(self) -> Staged:
        values = self.model.replace_rvs_by_values([self._variables[name] for name in self.reported])
        return Staged(self.point, self.inputs, simplify(self._flatten(values)))

    @cached_property
    def declared_inputs(self) -> dict[str, Program]:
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
    pieces, start = {}, pt.constant(0, dtype="int64")
    for value, shape in zip(values, shapes, strict=True):
        end = start + (shape.prod() if value.ndim else 1)
        piece = point[start:end] if value.ndim else point[start]
        pieces[value] = value.type.filter_variable(piece.reshape(shape, ndim=value.ndim) if value.ndim > 1 else piece)
        start = end
    return pieces
