"""The few graph rewrites that pay for themselves when a graph is run without compiling. None changes a value."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.utils import local_remove_check_parameter
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.graph import FunctionGraph
from pytensor.graph.rewriting.basic import PatternNodeRewriter, dfs_rewriter, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph

from ppl_models.arrays import Tensor


@node_rewriter([OpFromGraph, ViewOp])
def _unwrap(graph: FunctionGraph, node: Any) -> list[Tensor]:
    """The outputs of the graph that an operation wraps. Wrapped, it would be compiled, and would not vectorise."""
    if isinstance(node.op, ViewOp):
        return list(node.inputs)
    return node.op.fgraph.bind(dict(zip(node.op.fgraph.inputs, node.inputs, strict=True)))


# A Bernoulli's log-probability is −softplus(∓logit). Choosing the sign first halves the work.
_one_softplus = PatternNodeRewriter(
    (pt.switch, "y", (pt.neg, (pt.softplus, (pt.neg, "logit"))), (pt.neg, (pt.softplus, "logit"))),
    lambda graph, node, found: -pt.softplus(found["logit"] * pt.switch(found["y"], -1, 1).astype("float64")),
    allow_multiple_clients=True,
)


def simplify(outputs: list[Tensor]) -> list[Tensor]:
    """The same outputs, without wrapped graphs or checks of parameters."""
    graph = FunctionGraph(outputs=outputs, copy_inputs=False)
    for _ in range(2):  # a wrapped graph may hold another
        dfs_rewriter(local_remove_check_parameter, _unwrap).rewrite(graph)
    return list(graph.outputs)


def stabilise(outputs: list[Tensor]) -> list[Tensor]:
    """The same outputs, simplified, and with forms such as log(sigmoid(x)) rewritten so as not to overflow."""
    graph = FunctionGraph(outputs=outputs, copy_inputs=False)
    dfs_rewriter(local_remove_check_parameter).rewrite(graph)
    rewrite_graph(graph, include=("canonicalize", "stabilize"), exclude=("local_log_sum_exp",))
    dfs_rewriter(_one_softplus).rewrite(graph)
    return simplify(graph.outputs)
