"""Lines of a matrix that are too long for a task's own buffers are worked on within the memory budget."""

import numpy as np
import pytest

import tileyard as ty
from python_cases import assert_same, random


@pytest.mark.parametrize(
    ("shape", "axes"), [((131_076, 2), None), ((2, 131_101), [1]), ((2, 140_000, 2), None)]
)
def test_long_lines_are_transformed(yard, shape, axes):
    a = random(shape, "complex128")
    given = yard.asarray(a)
    assert_same(ty.fft.ifftn(given, axes=axes), np.fft.ifftn(a, axes=axes), 50)
    assert_same(given, a, 0)


def test_long_lines_are_sorted(yard):
    a = np.random.default_rng(0).integers(0, 1000, (2**20 + 1, 2), np.int32)
    given = yard.asarray(a)
    np.testing.assert_array_equal(ty.sort(given, axis=0).to_numpy(), np.sort(a, axis=0))
    np.testing.assert_array_equal(ty.argsort(given, axis=0).to_numpy(), np.argsort(a, axis=0, kind="stable"))
