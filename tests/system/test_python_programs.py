"""Random programs, with views and assignments, give what NumPy and array-api-strict give."""

import importlib
import operator

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as shapes

import tileyard as ty
from harness.neighbours import use_neighbours
from harness.operands import STRUCTURES, Operands
from python_cases import ALL_TYPES, assert_same
from recovery_steps import SMALL, kill_agent

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::tileyard.DownloadWarning")

SHAPES = st.one_of(
    st.just((5, 5)), shapes.array_shapes(min_dims=0, max_dims=3, min_side=1, max_side=6), st.just((3, 0))
)
OPERATORS = [operator.add, operator.sub, operator.mul, operator.lt, operator.ne, np.maximum, np.logical_xor]


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def new_pair(data, yard, shape, dtypes=ALL_TYPES):
    """A remote array and its NumPy twin. Small whole numbers make every result exact."""
    dtype, source = data.draw(st.sampled_from(dtypes)), Operands(data.draw(st.integers(0, 99)))
    values = np.asarray(
        source.rng.integers(-3, 4, shape)
        + (1j * source.rng.integers(-2, 3, shape) if "complex" in dtype else 0)
    )
    values = (abs(values) if dtype[0] == "u" else values).astype(dtype)
    if not shape:
        return yard.asarray(values), np.asarray(values)
    structure = data.draw(st.sampled_from(STRUCTURES)) if shape == (5, 5) else "full"
    values = np.ascontiguousarray(source.add("A", values, structure), dtype)
    layout = source.layouts["A"]
    tile = (layout["tile"], layout.get("tile_width", layout["tile"]))
    return yard.asarray(values, tile=tile, structure=structure, distribution=layout["distribution"]), values


class Program:
    """Each variable is a pair, of ours and NumPy's."""

    def __init__(self, data, yard):
        self.data, self.yard = data, yard
        self.variables = [new_pair(data, yard, data.draw(SHAPES))]

    def pick(self, choices):
        return self.data.draw(st.sampled_from(list(choices)))

    def operand_for(self, shape):
        fitting = [k for k, (_, x) in enumerate(self.variables) if x.shape in (shape, shape[1:], ())]
        kind = self.pick(["variable", "number", "remote", "host"][not fitting :])
        if kind == "variable":
            return self.variables[self.pick(fitting)]
        if kind == "number":
            return (self.pick([2, 0, 0.5, True, np.int16(3), np.float32(-1)]),) * 2
        smaller = tuple(self.pick([n, n, 1]) for n in shape[self.pick(range(len(shape) + 1)) :])
        ours, theirs = new_pair(self.data, self.yard, smaller)
        return (ours if kind == "remote" else theirs.copy()), theirs

    def key_for(self, shape, views_only):
        if views_only or 0 in shape or not shape:
            key = self.data.draw(shapes.basic_indices(shape, allow_newaxis=True, max_dims=4))
            return key, key
        rng, entries, axis = np.random.default_rng(self.pick(range(99))), [], 0
        while axis < len(shape):
            kind = self.pick(["array", "column", "mask", "slice", "integer", "all"])
            taken = self.pick(range(1, len(shape) - axis + 1)) if kind == "mask" else 1
            extent = shape[axis]
            entries.append(
                {
                    "array": rng.integers(-extent, extent, 3),
                    "column": rng.integers(0, extent, (2, 1)),
                    "mask": rng.random(shape[axis : axis + taken]) < 0.5,
                    "slice": slice(None, None, int(rng.choice([-1, 2]))),
                    "integer": int(rng.integers(extent)),
                    "all": slice(None),
                }[kind]
            )
            axis += taken
        sent = [
            self.yard.asarray(x, tile=2) if isinstance(x, np.ndarray) and self.pick([0, 1]) else x
            for x in entries
        ]
        return tuple(sent), tuple(entries)

    def both(self, function, *pairs, copies=False):
        """Where NumPy raises, so must we."""
        try:
            theirs = function(*(pair[1] for pair in pairs))
        except (TypeError, ValueError, IndexError) as error:
            with pytest.raises(
                next(kind for kind in (TypeError, IndexError, ValueError) if isinstance(error, kind))
            ):
                function(*(pair[0] for pair in pairs))
            return
        ours = function(*(pair[0] for pair in pairs))
        if theirs is not None and not any(theirs is known for _, known in self.variables):
            theirs = theirs.astype("int64") if theirs.dtype in ("uint32", "uint64") else theirs
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
            if isinstance(theirs, np.generic) or copies:  # our new arrays are in C order
                ours, theirs = self.yard.asarray(ours), np.array(theirs, order="C")
            self.variables.append((ours, theirs))

    def step(self):
        x = self.variables[self.pick(range(len(self.variables)))]
        shape, kind = (
            x[1].shape,
            self.pick(["view", "view", "assign", "assign", "update", "index", "binary", "reduce", "join"]),
        )
        axis = self.pick(range(len(shape))) if shape else None
        if kind == "view":
            key = self.key_for(shape, True)[1]
            views = [
                np.transpose,
                lambda a: a.reshape(-1),
                lambda a: a.reshape(shape[::-1]),
                lambda a: np.flip(a, axis)[...],
            ]
            self.both(self.pick([lambda a: a[key], *views[: 4 if shape else 1]]), x)
        elif kind == "index":
            self.both(lambda a, key: a[key].copy(), x, self.key_for(shape, False), copies=True)
        elif kind == "assign":
            key = self.key_for(shape, self.pick([False, True]))
            try:
                value = self.operand_for(x[1][key[1]].shape)
            except IndexError:
                value = (1, 1)
            if (
                x[1].dtype.kind in "fc"
                or np.result_type(value[1]).kind in "biu"
                and np.ndim(value[1]) > 0
                or value[1] is True
            ):
                self.both(
                    lambda a, key, value: operator.setitem(a, key, np.copy(value) if a is x[1] else value),
                    x,
                    key,
                    value,
                )
        elif kind == "update":
            self.both(self.pick([operator.iadd, operator.isub]), x, self.operand_for(shape))
        elif kind == "binary":
            self.both(self.pick(OPERATORS), *[x, self.operand_for(shape)][:: self.pick([1, -1])], copies=True)
        elif kind == "reduce":
            function, keep = self.pick([np.sum, np.max, np.any, np.argmin]), self.pick([False, True])
            self.both(lambda a: function(a, axis, keepdims=keep), x, copies=True)
        elif shape:
            self.both(
                lambda a, b: np.concatenate([a, b], axis),
                x,
                new_pair(self.data, self.yard, shape),
                copies=True,
            )

    def check(self):
        for ours, theirs in self.variables:
            assert_same(ours, theirs)


@examples(200)
@given(data=st.data())
def test_random_programs_match_numpy(yard, data):
    program = Program(data, yard)
    for _ in range(8):
        program.step()
    program.check()


def test_random_programs_outlive_an_agent(new_cluster):
    cluster = new_cluster("--agents", 5, *SMALL)

    @examples(4)
    @given(data=st.data())
    def run(data):
        program = Program(data, yard)
        for step in range(16):
            program.step()
            if step == 10 and len(cluster.status()["agents"]) > 2:
                kill_agent(cluster)
        program.check()

    with ty.connect(cluster.directory) as yard:
        run()
    assert len(cluster.status()["agents"]) == 2


STANDARD = [
    lambda xp, x, axis: xp.sum(x, axis=axis, keepdims=True),
    lambda xp, x, axis: xp.mean(x),
    lambda xp, x, axis: xp.var(x, axis=axis, correction=1),
    lambda xp, x, axis: xp.argmax(x, axis=axis),
    lambda xp, x, axis: xp.sort(x, axis=axis, descending=True),
    lambda xp, x, axis: xp.argsort(x, axis=axis, descending=True),
    lambda xp, x, axis: xp.cumulative_sum(x, axis=axis, include_initial=True),
    lambda xp, x, axis: xp.where(x > 0, xp.zeros_like(x), xp.square(x)),
    lambda xp, x, axis: xp.concat([x, xp.flip(x, axis=axis)], axis=axis),
    lambda xp, x, axis: xp.stack([x, xp.roll(x, 1, axis=axis)], axis=axis),
    lambda xp, x, axis: xp.permute_dims(x, tuple(reversed(range(x.ndim)))),
    lambda xp, x, axis: xp.take(x, xp.asarray([0, 0]), axis=axis),
    lambda xp, x, axis: xp.astype(x, xp.float32) / 4,
    lambda xp, x, axis: xp.clip(x, min=0),
    lambda xp, x, axis: xp.sort(xp.unique_counts(x).counts),
    lambda xp, x, axis: xp.nonzero(x)[-1],
    lambda xp, x, axis: xp.diff(x, axis=axis),
    lambda xp, x, axis: xp.tril(xp.reshape(x, (1, -1)), k=2),
    lambda xp, x, axis: xp.linalg.vector_norm(x, axis=axis),
    lambda xp, x, axis: xp.real(xp.fft.rfft(x, axis=axis)),
    lambda xp, x, axis: x + xp.arange(x.shape[-1], dtype=x.dtype),
]


@pytest.fixture(scope="module")
def strict():
    use_neighbours()
    return importlib.import_module("array_api_strict")


@examples(60)
@given(data=st.data())
def test_random_programs_match_the_standards_reference(yard, strict, data):
    ours, values = new_pair(
        data, yard, data.draw(shapes.array_shapes(max_dims=3, min_side=2, max_side=5)), ["float64", "int16"]
    )
    theirs = strict.asarray(values)
    for _ in range(3):
        function, axis = data.draw(st.sampled_from(STANDARD)), data.draw(st.integers(0, theirs.ndim - 1))
        try:
            theirs = function(strict, theirs, axis)
        except TypeError:  # the standard leaves out most functions of integers
            continue
        ours = function(ours.__array_namespace__(), ours, axis)
        assert isinstance(ours, ty.Array)
        assert_same(ours, np.from_dlpack(theirs))
        if theirs.ndim == 0 or min(theirs.shape) < 2:
            break
        ours = yard.asarray(np.from_dlpack(theirs), tile=2)  # rounding must not decide a later order


def test_the_namespace_has_the_standards_names(yard, strict):
    def names(module):
        return {
            name
            for name in module.__all__
            if "strict" not in name.lower() and name not in ("__version__", "Device")
        }

    xp = yard.ones(1).__array_namespace__()
    assert {name for name in names(strict) if not hasattr(xp, name)} == {"uint32", "uint64"}
    for extension in ("linalg", "fft"):
        assert {
            name for name in names(getattr(strict, extension)) if not hasattr(getattr(xp, extension), name)
        } <= {"eig", "eigvals"}
    assert xp.zeros(2, device=yard).device == yard.ones(1).device and float(xp.asarray(3) / 2) == 1.5
