"""Where NumPy's calls on remote arrays arrive."""

import contextlib
import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tileyard._arrays.array import Array, connection_for, matmul, node_of
from tileyard._errors import DownloadWarning, user_stacklevel
from tileyard._numpy.points import Points
from tileyard._numpy.registry import FUNCTIONS, Function, lift
from tileyard._operations.formulas import Constant, broadcast, cast
from tileyard._operations.ufuncs import apply_ufunc, choose, is_offered

# What the methods of ufuncs are called as functions. Unlike those, they work along axis 0 by default.
_METHODS: dict[tuple[np.ufunc, str], Function] = {
    (np.add, "reduce"): np.sum,
    (np.multiply, "reduce"): np.prod,
    (np.maximum, "reduce"): np.max,
    (np.minimum, "reduce"): np.min,
    (np.logical_and, "reduce"): np.all,
    (np.logical_or, "reduce"): np.any,
    (np.add, "accumulate"): np.cumsum,
    (np.multiply, "accumulate"): np.cumprod,
}


def _in_numpy(
    owner: Array, name: str, function: Function, args: Any, kwargs: Mapping[str, Any], why: str = ""
) -> Any:
    """Runs it on downloads. They are read-only, since a write to one would not reach the cluster."""

    def downloaded(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(downloaded, value))
        if not isinstance(value, Array):
            return value
        elements = np.asarray(value)
        elements.flags.writeable = False
        return elements

    args, kwargs = downloaded(tuple(args)), {key: downloaded(value) for key, value in kwargs.items()}
    if name not in owner.device.downloaded_for:
        message = f"{name} does not run in the cluster{why and f' ({why})'}, so it downloads its operands"
        warnings.warn(message, DownloadWarning, stacklevel=user_stacklevel())
        owner.device.downloaded_for.add(name)
    try:
        return function(*args, **kwargs)
    except ValueError as error:
        if "read-only" not in str(error):
            raise
        raise ValueError(f"{name} cannot change a remote array: assign with an index instead") from error


def _takes(function: Function, args: Any, kwargs: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _on_host(value: Any) -> Any:
    return value.to_numpy() if isinstance(value, Array) else value


def _assigned(out: Any, result: Any) -> Any:
    if out is None:
        return result
    if np.shape(result) != out.shape:
        raise ValueError(
            f"a result of shape {np.shape(result)} cannot be put in place of one of shape {out.shape}"
        )
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"an array of {out.dtype} cannot hold a result of {result.dtype}")
    out[...] = result if isinstance(out, Array) else _on_host(result)
    return out


def _call(
    owner: Array, name: str, ours: Function | None, theirs: Function, args: Any, kwargs: Mapping[str, Any]
) -> Any:
    options = {key: value for key, value in kwargs.items() if value is not np._NoValue}
    out = options.pop("out", None)
    if isinstance(out, tuple) and len(out) > 1:
        return _in_numpy(owner, name, theirs, args, kwargs, "it has several `out`")
    out = out[0] if isinstance(out, tuple) else out
    why = ""
    if ours is not None:
        try:
            return _assigned(out, ours(*args, **options))
        except NotImplementedError as lack:
            why = str(lack)
        except TypeError:
            if _takes(ours, args, options):
                raise
            why = "with these arguments"
    if isinstance(out, np.ndarray):
        return _in_numpy(owner, name, theirs, args, kwargs, why)
    if out is not None and "where" in options:
        raise TypeError(f"{name} cannot take both `out` and `where` for a remote array")
    return _assigned(out, _in_numpy(owner, name, theirs, args, options, why))


def call_function(owner: Array, function: Function, args: Any, kwargs: Mapping[str, Any]) -> Any:
    if any(isinstance(x, Points) for x in args):
        return NotImplemented
    ours = FUNCTIONS.get(function)
    if ours is not None and getattr(ours, "makes_anew", False):  # NumPy has taken `like` out
        kwargs = {**kwargs, "device": owner.device}
    return _call(owner, f"{function.__module__}.{function.__name__}", ours, function, args, kwargs)


def elementwise(
    ufunc: np.ufunc, *inputs: Any, out: Array | None = None, where: Any = True, **options: Any
) -> Any:
    connection = connection_for([*inputs, out, where])
    nodes = [node_of(x, connection) for x in inputs]
    if options.keys() - {"dtype", "casting", "order", "subok"} or not is_offered(
        ufunc, [x.dtype for x in nodes], connection
    ):
        raise NotImplementedError
    node = apply_ufunc(ufunc, nodes, None if out is None else out.dtype, **options)
    if out is None:
        result = Array(node)
        # NumPy raises here for a negative exponent.
        return result.wait() if ufunc is np.power and node.may_fail and node.dtype.kind == "i" else result
    if np.broadcast_shapes(node.shape, out.shape) != out.shape:
        raise ValueError(f"a result of shape {node.shape} cannot be put in place of one of shape {out.shape}")
    if where is not True:
        mask = node_of(where, connection)
        if node.may_fail or cast(node, out.dtype).may_fail:  # but not for an element that is left out
            nodes = [choose(mask, x, Constant(x.dtype.type(1))) if x.shape else x for x in nodes]
            node = apply_ufunc(ufunc, nodes, out.dtype, **options)
        node = choose(mask, broadcast(cast(node, out.dtype), out.shape), out._part.node())
    out._part.write(node)
    return out


def _outer(ufunc: np.ufunc, a: Any, b: Any, **options: Any) -> Any:
    left, right = lift(a, b)
    return ufunc(left[(..., *[None] * right.ndim)], right, **options)


def _for_method(ufunc: np.ufunc, method: str) -> Function | None:
    if method == "outer":
        return lambda a, b, **options: _outer(ufunc, a, b, **options)
    if method != "__call__":
        along = _METHODS.get((ufunc, method))
        return along and (
            lambda a, axis=0, **options: along(a, axis, **{k: v for k, v in options.items() if v is not None})
        )
    if ufunc is np.divmod:
        return lambda a, b: (a // b, a % b)
    return matmul if ufunc is np.matmul else FUNCTIONS.get(ufunc)


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    outs = options.get("out", ())
    if any(isinstance(x, Points) for x in inputs):
        return NotImplemented
    if method == "at" and isinstance(inputs[0], Array):
        raise TypeError(f"{ufunc.__name__}.at cannot change a remote array: assign with an index instead")
    if len(outs) > 1 and "where" not in options:
        others = {key: value for key, value in options.items() if key != "out"}
        return tuple(map(_assigned, outs, getattr(ufunc, method)(*inputs, **others)))
    if method == "__call__" and ufunc.signature is None and ufunc.nout == 1:
        if outs and not isinstance(outs[0], Array):
            # The user asks for a download, as in `host += a`, and no operand has more elements than that.
            here = {key: _on_host(value) for key, value in options.items()}
            return ufunc(*map(_on_host, inputs), **here)
        with contextlib.suppress(NotImplementedError):
            return elementwise(ufunc, *inputs, **(options | {"out": outs[0] if outs else None}))
    owner = next(x for x in (*inputs, *outs, options.get("where")) if isinstance(x, Array))
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    return _call(owner, name, _for_method(ufunc, method), getattr(ufunc, method), inputs, options)
