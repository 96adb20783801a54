"""The graph interpreter, operation by operation, against PyTensor's own evaluation."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from ppl_models.engine.graph import without_c_compiler
from ppl_models.engine.program import UFUNCS, Program
from ppl_models.engine.staging import Staged
from ppl_models.parts.rows import UNCOMPILED

RNG = np.random.default_rng(0)
a, b, k = pt.matrix("a"), pt.matrix("b"), pt.lvector("k")
A, B, K = RNG.normal(size=(5, 3, 3)), RNG.normal(size=(3, 3)), np.array([2, 0, 2])

OPERATIONS = {
    "add": pt.add(a, b, a),
    "mul": pt.mul(a, b, k),
    "add of booleans": (a > 0) + (b > 0),
    "division of integers": a + k / (k + 1),
    "softplus": pt.softplus(a),
    "softplus that would overflow": pt.softplus(1000 * a),
    "sigmoid": pt.sigmoid(1000 * a),
    "second": pt.second(a, b[0]),
    "switch": pt.switch(a > 0, b, a),
    "switch that never holds": pt.switch(a > 99, -np.inf, a),
    "switch that broadcasts": pt.switch(a > 99, a, b[0]),
    "clip": pt.clip(a, -0.5, 0.5),
    "no fast path": pt.log1mexp(-abs(a)),
    "transpose": a.T - b,
    "new and dropped axes": a.sum(axis=0, keepdims=True).dimshuffle(1, "x"),
    "sum": a.sum(),
    "sum of booleans": (a > 0).sum(axis=1),
    "product": a.prod(axis=0),
    "max": a.max(axis=1),
    "all": (a > -1).all(axis=0),
    "matrix on the left": b @ a,
    "matrix on the right": a @ b,
    "matrix and vector": b @ a[0],
    "two varying matrices": a @ a.T,
    "join": pt.concatenate([b, a], axis=1),
    "index": a[k],
    "two indices": a[k, k[::-1]],
    "index of the last axis": a[:, k],
    "slice": a[1:, ::-1],
    "increment": b[k].inc(a),
    "increment of a slice": b[1 : k[0] + 1].inc(a[0]),
    "increment of a row": b[k[0]].inc(a[0, 0]),
    "reshape": a.reshape((a.size,)),
    "cumsum": a.cumsum(axis=1),
    "inverse": pt.linalg.inv(a),
    "determinant": pt.linalg.det(a),
    "cholesky": pt.linalg.cholesky(a @ a.T + pt.eye(3)),
    "two outputs": pt.mul(*pt.linalg.SLogDet()(a)),
    "used twice": (twice := pt.exp(a)) * pt.log1p(twice),
    "a constant": b + np.arange(3.0),
}
OF_ONE = [pt.abs, pt.exp, pt.expm1, pt.gammaln, pt.log, pt.log1p, pt.neg, pt.sign, pt.sqr, pt.sqrt]
OF_TWO = [pt.eq, pt.neq, pt.ge, pt.gt, pt.le, pt.lt, pt.maximum, pt.minimum, pt.pow, pt.sub, pt.true_div]
OPERATIONS |= {str(op): op(a) for op in OF_ONE}
OPERATIONS |= {str(op): op(pt.round(a), pt.round(b)) for op in OF_TWO}
OPERATIONS |= {str(op): op(a > 0, b > 0) for op in (pt.and_, pt.or_)}


def by_pytensor(output):
    with without_c_compiler(), np.errstate(all="ignore"):
        function = pytensor.function([a, b, k], output, mode=UNCOMPILED, on_unused_input="ignore")
        return np.array([function(one, B, K) for one in A])


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_gives_pytensors_values_for_one_point_and_for_a_batch(name):
    output = OPERATIONS[name]
    expected = by_pytensor(output)
    staged = Staged([a], [b, k], [output])
    (single,) = Program([a, b, k], [output])(A[0], B, K)
    (batch,) = staged.batched(A, *staged.prepare(B, K))
    np.testing.assert_allclose(single, expected[0], rtol=1e-12, atol=1e-300, strict=True)
    np.testing.assert_allclose(batch, expected, rtol=1e-12, atol=1e-300, strict=True)


def test_every_elementwise_fast_path_is_tried():
    nodes = [output.owner for output in OPERATIONS.values() if isinstance(output.owner.op, pt.elemwise.Elemwise)]
    assert set(UFUNCS) <= {type(node.op.scalar_op) for node in nodes}


def test_an_output_that_is_also_used_later_is_kept():
    first = pt.exp(a)
    found = Program([a], [first, first + 1, a])(B)
    np.testing.assert_array_equal(found, [np.exp(B), np.exp(B) + 1, B])
