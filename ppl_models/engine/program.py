"""Run a PyTensor graph as plain NumPy calls. Nothing is compiled, and threads can share a program."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort
from pytensor.tensor.basic import Join
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.linalg.inverse import MatrixInverse
from pytensor.tensor.linalg.summary import Det, SLogDet
from pytensor.tensor.math import Dot
from pytensor.tensor.shape import Reshape
from pytensor.tensor.subtensor import AdvancedSubtensor, IncSubtensor, indices_from_subtensor
from scipy import special

from ppl_models.arrays import Array, Tensor

BATCHED_BY_NUMPY = (MatrixInverse, Det, SLogDet)
UFUNCS: dict[type, Callable[..., Array]] = {
    scalar.Abs: np.abs,
    scalar.AND: np.bitwise_and,
    scalar.EQ: np.equal,
    scalar.Exp: np.exp,
    scalar.Expm1: np.expm1,
    scalar.GammaLn: special.gammaln,
    scalar.GE: np.greater_equal,
    scalar.GT: np.greater,
    scalar.LE: np.less_equal,
    scalar.Log: np.log,
    scalar.Log1p: np.log1p,
    scalar.LT: np.less,
    scalar.Maximum: np.maximum,
    scalar.Minimum: np.minimum,
    scalar.Neg: np.negative,
    scalar.NEQ: np.not_equal,
    scalar.OR: np.bitwise_or,
    scalar.Pow: np.power,
    scalar.Sign: np.sign,
    scalar.Sqr: np.square,
    scalar.Sqrt: np.sqrt,
    scalar.Sub: np.subtract,
    scalar.Switch: np.where,
    scalar.TrueDiv: np.true_divide,
}


class Program:
    """A function from the values of `inputs` to those of `outputs`. Each array is freed after its last use."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        nodes = list(toposort(outputs, blockers=inputs))
        variables = dict.fromkeys([*inputs, *(v for node in nodes for v in (*node.inputs, *node.outputs)), *outputs])
        slot = {variable: i for i, variable in enumerate(variables)}
        last_use = {variable: node for node in nodes for variable in node.inputs if variable not in outputs}
        self._constants = [v.data if isinstance(v, Constant) else None for v in variables][len(inputs) :]
        self._outputs = [slot[variable] for variable in outputs]
        self._steps = [
            (
                _as_numpy(node),
                [slot[v] for v in node.inputs],
                [slot[v] for v in node.outputs],
                [slot[v] for v in node.inputs if last_use.get(v) is node],
            )
            for node in nodes
        ]

    def __call__(self, *inputs: Any, shapes: list[tuple[int, ...]] | None = None) -> list[Array]:
        """The outputs' values. `shapes`, if given, collects the shape of every intermediate array."""
        values: list[Any] = [*inputs, *self._constants]
        with np.errstate(all="ignore"):
            for function, sources, targets, spent in self._steps:
                result = function(*[values[i] for i in sources])
                if len(targets) == 1:
                    values[targets[0]] = result
                else:
                    for i, part in zip(targets, result, strict=True):
                        values[i] = part
                for i in spent:
                    values[i] = None
                if shapes is not None:
                    shapes.append(np.shape(values[targets[0]]))
        return [values[i] for i in self._outputs]


def _as_numpy(node: Any) -> Callable[..., Any]:
    """The NumPy call for the operations that dominate the time. PyTensor's own `perform` does all the others."""
    op = node.op
    if isinstance(op, Elemwise) and (function := _elementwise(node)):
        return function
    if isinstance(op, DimShuffle):
        index = tuple(None if axis == "x" else slice(None) for axis in op.new_order) + (0,) * len(op.drop)
        order = (*op.shuffle, *op.drop)
        return lambda x: x.transpose(order)[index]
    if isinstance(op, CAReduce):
        return partial(op.ufunc.reduce, axis=op.axis, dtype=node.outputs[0].dtype)
    if isinstance(op, Blockwise) and isinstance(op.core_op, Dot):
        return _matmul
    if isinstance(op, Blockwise) and op.batch_ndim(node) == 1 and not isinstance(op.core_op, BATCHED_BY_NUMPY):
        return partial(_for_each_point, op._create_dummy_core_node(node.inputs))
    return partial(_perform, node)


def _elementwise(node: Any) -> Callable[..., Array] | None:
    """The NumPy function for an elementwise operation, or None if there is none with the same result type."""
    op = node.op.scalar_op
    dtype = node.outputs[0].dtype
    same_type = dtype == "bool" or dtype == np.result_type(*(v.dtype for v in node.inputs))  # as NumPy would give
    if isinstance(op, scalar.Add | scalar.Mul) and same_type:
        return lambda *terms: reduce(operator.add if isinstance(op, scalar.Add) else operator.mul, terms)
    if isinstance(op, scalar.Softplus):
        return _softplus
    if isinstance(op, scalar.Sigmoid):
        return lambda x: 1 / (1 + np.exp(-x))
    if isinstance(op, scalar.Second):
        return lambda like, x: np.broadcast_to(x, np.broadcast(like, x).shape)
    if isinstance(op, scalar.Switch) and node.inputs[2].type == node.outputs[0].type:
        return _switch
    if isinstance(op, scalar.Clip):
        return np.clip
    return UFUNCS.get(type(op)) if same_type else None


def _switch(condition: Array, special: Array, usual: Array) -> Array:
    """`np.where`, skipped if the condition never holds. Most switches guard a support that is never left."""
    return np.where(condition, special, usual) if condition.any() else usual


def _softplus(x: Array) -> Array:
    """log(1 + eˣ), which is x itself long before eˣ overflows."""
    result = np.log1p(np.exp(x))
    return result if np.isfinite(result.max(initial=0.0)) else np.where(x > 40, x, result)


def _matmul(a: Array, b: Array) -> Array:
    """a @ b. A stack of products with one common factor is done as one large product, which is far faster."""
    if b.size and b.size == b.shape[-2] * b.shape[-1]:
        return (a.reshape(-1, a.shape[-1]) @ b.reshape(b.shape[-2:])).reshape(*a.shape[:-1], b.shape[-1])
    if a.size and a.size == a.shape[-2] * a.shape[-1]:
        return _matmul(b.mT, a.mT).mT
    return a @ b


def _for_each_point(core: Any, *inputs: Array) -> Any:
    """An operation's results along the first axis. An input that is the same for all points has length one."""
    op = core.op
    count = max(map(len, inputs))
    if isinstance(op, Join):
        return np.concatenate([np.broadcast_to(x, (count, *x.shape[1:])) for x in inputs], axis=op.axis + 1)
    inputs = tuple(x[:1] if x.dtype.kind == "i" and (x == x[:1]).all() else x for x in inputs)  # shapes and indices
    if isinstance(op, IncSubtensor) and not op.set_instead_of_inc and all(len(index) == 1 for index in inputs[2:]):
        return _increment(op, count, *inputs)
    plain = isinstance(op, AdvancedSubtensor) and op.idx_list == tuple(range(len(inputs) - 1))
    if isinstance(op, Reshape) and len(inputs[1]) == 1:
        results = [inputs[0].reshape(len(inputs[0]), *inputs[1][0])]
    elif plain and all(len(index) == 1 for index in inputs[1:]):
        results = [inputs[0][:, *(index[0] for index in inputs[1:])]]
    else:
        rows = [_perform(core, *(x[min(i, len(x) - 1)] for x in inputs)) for i in range(max(map(len, inputs)))]
        results = [np.array(part) for part in ([rows] if len(core.outputs) == 1 else zip(*rows, strict=True))]
    results = [part if len(part) == count else np.broadcast_to(part, (count, *part.shape[1:])) for part in results]
    return results[0] if len(results) == 1 else results


def _increment(op: IncSubtensor, count: int, x: Array, y: Array, *indices: Array) -> Array:
    """x with y added to the same slice at every point. The gradient of each free variable passes through this."""
    result = np.array(np.broadcast_to(x, (count, *x.shape[1:])))
    where = (slice(None), *indices_from_subtensor([int(index[0]) for index in indices], op.idx_list))
    result[where] += np.expand_dims(y, tuple(range(1, 1 + result[where].ndim - y.ndim)))
    return result


def _perform(node: Any, *inputs: Any) -> Any:
    """The operation's result by PyTensor's own Python code."""
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, [np.asarray(x) if isinstance(x, np.generic) else x for x in inputs], storage)
    return storage[0][0] if len(storage) == 1 else [cell[0] for cell in storage]
