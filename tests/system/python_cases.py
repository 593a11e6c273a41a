"""What the tests of the Python package share."""

import os

import numpy as np

import tileyard as ty
from harness import ROOT
from tileyard.v1 import tileyard_pb2

ALL_TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "int64",
    "float32",
    "float64",
    "complex64",
    "complex128",
]

# Many seconds of small tasks, unless it is cancelled.
ENDLESS = {
    "arrays": {"A": {"rows": 64, "cols": 64, "fill": "ones"}},
    "steps": [{"repeat": 10**9, "do": ["scal(A[0,0], alpha=1)"]}],
}


def python_environment(home):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("TILEYARD_", "SLURM_"))}
    return inherited | {"PYTHONPATH": str(ROOT / "client/python"), "HOME": str(home), "TMPDIR": str(home)}


def watch_leased_arrays(cluster):
    """A function that lists those of later connections. The lease of a killed script may outlast its test."""

    def listed():
        return cluster.stub.ListArrays(tileyard_pb2.ListArraysRequest(page_size=1000)).arrays

    earlier = {array.lease for array in listed()}
    return lambda: [
        array for array in listed() if array.name.startswith("py-") and array.lease not in earlier
    ]


def random(shape, dtype="float64", seed=0):
    rng = np.random.default_rng([seed, *np.atleast_1d(shape)])
    values = rng.standard_normal(shape)
    return (values + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def positive_definite(n, dtype="float64"):
    a = random((n, n), dtype)
    a = a @ a.conj().T + n * np.eye(n, dtype=dtype)
    return (a + a.conj().T) / 2


def assert_same(ours, expected, slack=1000):
    """In shape, type and value; a remote array's shape and type also as the client foresaw them."""
    expected = np.asarray(expected)
    got = ours.to_numpy() if isinstance(ours, ty.Array) else np.asarray(ours)
    assert (np.shape(ours), got.shape, got.dtype) == (expected.shape, expected.shape, expected.dtype)
    tolerance = slack * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * scale)
