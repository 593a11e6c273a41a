"""Python's += and its like change the array itself, as they do in NumPy."""

import operator

import numpy as np
import pytest

import tileyard as ty
from harness.operands import STRUCTURES, Operands
from python_cases import assert_same, random
from tileyard.v1 import tileyard_pb2

OPERATORS = [operator.iadd, operator.isub, operator.imul, operator.itruediv, operator.ipow, operator.imatmul]


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_every_alias_sees_the_change_and_earlier_results_do_not(yard, dtype, structure):
    job = Operands((dtype, structure))
    for change in OPERATORS:
        theirs = job.add("A", job.values((5, 5), dtype), structure)
        ours = yard.asarray(theirs, tile=2, structure=structure)
        alias, earlier, before = ours.T, ours * 1, theirs.copy()
        other = job.values(
            (5, 5) if change is operator.imatmul else job.pick([(5, 5), (5,), (5, 1)]), "float64"
        )
        other = 2 if change is operator.ipow else job.pick([other, yard.asarray(other, tile=3)])
        turned = job.pick([False, True])
        target = ours.T if turned else ours
        assert change(target, other) is target
        change(theirs.T if turned else theirs, np.asarray(other))
        assert_same(ours, theirs)
        assert_same(alias, theirs.T)
        assert_same(earlier, before)
        assert ours.tiles.tile_shape == (2, 2)


def test_an_array_can_take_its_own_transpose(yard):
    theirs = np.tril(random((5, 5), "complex128"))
    a = yard.asarray(theirs, tile=2, structure="lower")
    a += a.T
    theirs += theirs.T
    a.H *= 1 + 2j
    a.T -= np.arange(5)
    assert_same(a, theirs * (1 - 2j) - np.arange(5)[:, None])
    with pytest.raises(AttributeError):
        a.T = a


def test_a_solver_knows_that_the_structure_has_widened(yard):
    a = yard.asarray(4 * np.eye(3), structure="symmetric")
    a += np.triu(np.ones((3, 3)), 1)
    assert_same(ty.linalg.cholesky(a), np.linalg.cholesky(3 * np.eye(3) + 1).T)


def test_a_change_that_fails_leaves_the_array_as_it_was(yard):
    a = yard.asarray([[1, 2], [3, 4]])
    for change, other, error in [
        (operator.iadd, 0.5, TypeError),
        (operator.itruediv, 2, TypeError),
        (operator.iadd, np.ones((3, 2), int), ValueError),
        (operator.imatmul, np.ones((2, 3)), ValueError),
        (operator.ipow, np.array([1, -1]), ty.InputError),
        (operator.iadd, yard.asarray([np.nan]).astype("int64"), ty.InputError),
    ]:
        with pytest.raises(error):
            change(a, other)
        assert_same(a, [[1, 2], [3, 4]])
    vector = yard.ones(2)
    with pytest.raises(ValueError, match="shape"):
        vector += np.ones((2, 2))
    factor, _ = ty.linalg.cho_factor(np.eye(2))
    with pytest.raises(ValueError, match="copy"):
        factor *= 2


def test_a_named_array_changes_under_its_name_and_keeps_its_labels(cluster, yard):
    outputs = {"A": dict(keep="in-place", labels={"run": "7"})}
    cluster.run([], outputs, A=np.ones((2, 2, 2), "int32"))
    a = yard["in-place"]
    a += np.int64(2)
    described = cluster.stub.GetArray(tileyard_pb2.GetArrayRequest(name="in-place"))
    assert (dict(described.labels), described.lease) == ({"run": "7"}, "")
    yard["in-place"] *= 2
    np.testing.assert_array_equal(cluster.download("in-place"), np.full((2, 2, 2), 6, "int32"), strict=True)
    del yard["in-place"]
