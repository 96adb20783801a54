"""Split a graph so that nothing is computed more often than it changes."""

from functools import cached_property

import pytensor.tensor as pt
from pytensor.graph import FunctionGraph, clone_replace, vectorize_graph
from pytensor.graph.rewriting.basic import MergeOptimizer
from pytensor.graph.traversal import toposort

from ppl_models.arrays import Tensor
from ppl_models.engine.program import Program


def independent_of(sources: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
    """The last arrays on the way to the outputs that do not depend on the sources."""
    varying = set(sources)
    border = list(outputs)
    for node in toposort(outputs):
        if varying.intersection(node.inputs):
            varying.update(node.outputs)
            border += node.inputs
    for variable in border:  # an index or a slice is not an array: look behind it
        if variable.owner and variable not in varying and not isinstance(variable, pt.TensorVariable):
            border += variable.owner.inputs
    arrays = (v for v in dict.fromkeys(border) if isinstance(v, pt.TensorVariable))
    return [v for v in arrays if v not in varying and not isinstance(v, pt.TensorConstant)]


class Staged:
    """Outputs in two stages: `prepare` computes once whatever does not depend on the arguments."""

    def __init__(self, arguments: list[Tensor], inputs: list[Tensor], outputs: list[Tensor]) -> None:
        fixed = independent_of(arguments, outputs)
        self.prepare = Program(inputs, fixed)
        self.arguments = arguments
        self.prepared = [v.type() for v in fixed]
        self.outputs = clone_replace(outputs, dict(zip(fixed, self.prepared, strict=True)))

    @cached_property
    def batched(self) -> Program:
        """The second stage, with a new first axis on every argument and output."""
        batch = [pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in self.arguments]
        outputs = vectorize_graph(self.outputs, dict(zip(self.arguments, batch, strict=True)))
        broadcast = [
            pt.broadcast_to(new, (batch[0].shape[0], *new.shape)) if new.ndim == old.ndim else new
            for old, new in zip(self.outputs, outputs, strict=True)
        ]
        graph = FunctionGraph([*batch, *self.prepared], broadcast, clone=False)
        MergeOptimizer().rewrite(graph)
        return Program(graph.inputs, graph.outputs)
