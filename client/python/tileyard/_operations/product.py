"""The product of matrices and vectors. Its shape and type are worked out here, so that it returns at once."""

from typing import Any

from tileyard._connection.stored import Trans, View
from tileyard._operations.operation import Operand, Operation, call, connection_of
from tileyard._values.elements import floating


def _untransposed(operand: Operand) -> tuple[Operand, Trans]:
    return (operand.base(), operand.trans) if isinstance(operand, View) else (operand, "n")


def matmul(a: Operand, b: Operand) -> Any:
    """A View, or a number for two vectors."""
    if a.shape[-1] != b.shape[0]:
        raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} do not match")
    shape, dtype = a.shape[:-1] + b.shape[1:], floating(a.dtype, b.dtype)
    (a, trans_a), (b, trans_b) = _untransposed(a), _untransposed(b)
    operation = Operation("matmul", connection_of([a, b]))
    left, right = operation.use("a", a, dtype), operation.use("b", b, dtype)
    if a.ndim == 1 and b.ndim == 2:
        left = call("transpose", call("as_matrix", left))
        return operation.array(f"as_vector({call('matmul', left, right, trans_b=trans_b)})", shape, dtype)
    product = call("matmul", left, right, trans_a=trans_a, trans_b=trans_b)
    return (
        operation.array(product, shape, dtype) if shape else operation.number(f"element({product}, 0)", dtype)
    )
