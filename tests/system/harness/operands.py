"""Seeded operands in seeded layouts, for comparing routines with NumPy."""

import numpy as np

FLOATING = ["float32", "float64", "complex64", "complex128"]
TYPES = [*FLOATING, "int32", "int64"]
STRUCTURES = ["full", "lower", "upper", "symmetric"]
DISTRIBUTIONS = ["block_cyclic", "row_cyclic", "column_cyclic", "blocks", "single", "replicated"]


class Operands:
    """Collects the arrays of one job. The seed is any text."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(list(str(seed).encode()))
        self.arrays = {}
        self.layouts = {}

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def values(self, shape, dtype):
        kind = np.dtype(dtype).kind
        if kind == "i":
            return self.rng.integers(-9, 10, shape).astype(dtype)
        real, imaginary = self.rng.standard_normal((2, *shape))
        return (real + 1j * imaginary if kind == "c" else real).astype(dtype)

    def add(self, name, array, structure="full"):
        """Returns what the stored array means."""
        if structure == "symmetric":
            below = np.tril(array, -1)
            array = below + below.conj().T + np.diag(array.diagonal().real)
        elif structure != "full":
            array = np.tril(array) if structure == "lower" else np.triu(array)
        layout = dict(tile=self.pick([3, 4, 7, 32]), distribution=self.pick(DISTRIBUTIONS))
        if structure == "full" and array.ndim == 2:
            layout["tile_width"] = self.pick([layout["tile"], layout["tile"], 2, 5])
        self.arrays[name] = array
        self.layouts[name] = layout | dict(structure=structure)
        return array

    def new(self, name, shape, dtype=None):
        """In any type, and any structure that the shape allows."""
        structures = STRUCTURES[: 1 if len(shape) == 1 else 4 if shape[0] == shape[1] else 3]
        return self.add(name, self.values(shape, dtype or self.pick(TYPES)), self.pick(structures))

    def run(self, cluster, steps, outputs):
        return cluster.run(steps, outputs=outputs, layouts=self.layouts, **self.arrays)

    def check(self, cluster, expected):
        """`expected` maps expressions to their values. The type of an array must match too."""
        names = {f"R{k}": call for k, call in enumerate(expected)}
        result = self.run(cluster, [f"{name} = {call}" for name, call in names.items()], list(names))
        single = any(a.dtype.name in ("float32", "complex64") for a in self.arrays.values())
        tolerance = 1e-4 if single else 1e-12
        for name, call in names.items():
            want = expected[call]
            np.testing.assert_allclose(
                result[name],
                want,
                rtol=tolerance,
                atol=tolerance,
                strict=np.ndim(want) > 0,
                err_msg=f"{call} on {self.layouts}",
            )
