"""Everyday NumPy, as it is written, runs in the cluster and gives NumPy's results."""

import gc
import itertools
import tracemalloc
import warnings

import numpy as np
import pytest

import tileyard as ty
from python_cases import assert_same, positive_definite, random
from tileyard.v1 import tileyard_pb2 as api

pytestmark = pytest.mark.filterwarnings("error::tileyard.DownloadWarning")

GIVEN = {
    "a": random((7, 5)),
    "b": random((7, 5), seed=1),
    "s": positive_definite(5),
    "z": random((5, 6), "complex128"),
    "v": random(5),
    "c": random((3, 4, 5)),
    "stack": np.stack([positive_definite(3) + k * np.eye(3) for k in range(4)]).reshape(2, 2, 3, 3),
    "g": np.random.default_rng(0).integers(-1, 3, (7, 5)).astype("int8"),
    "n": np.where(random((7, 5), seed=2) > 1, np.nan, random((7, 5), seed=3)),
    "k": np.array([4, 0, -2, 4, 1]),
    "e": np.empty((0, 5)),
}

EXPRESSIONS = {
    "elementwise": """
        a > b; (a > 0) & ~(b < 0); a // 0.3; g % 2; divmod(g, 2); -g; g << 1; g * np.float32(2)
        g + np.int16(1); +a; np.where(a > 0, a, 0); np.where(g < 0, 1.5, np.float32(2))
        np.select([a > 1, a > 0], [a, b], -1); a ** 3; 2 ** abs(g); np.clip(a, -1, b); g.clip(0, 1000)
        a.round(1); np.round(z, 2); np.sinc(a); np.angle(z); z.real * z.imag; z.conj(); np.nan_to_num(n)
        np.isclose(a, a + 1e-7); np.allclose(a, b); np.array_equal(n, n, equal_nan=True); np.fabs(a)
        a.astype(int); a.astype(bool); z.astype("complex64"); np.add(g, g, dtype="int16")
        np.multiply.outer(v, k); 0.5 in a; c + v; c * c[:, :1]; c[:, None] - c[None, :, :, :1]; c / a[:4]
        a[0, 0, ...] * 2; e + v; np.float_power(g, 2)
    """,
    "reductions": """
        np.nanmedian(n, 0); np.nanmedian(n); np.nanpercentile(n, [10, 75], 1, keepdims=True); np.median(a > 0)
        np.nancumsum(n, 0); np.nancumprod(n); np.median(np.where(a > 0, np.inf, a)[:4], 0); g.round(-1)
        a.sum(); a.sum(0, keepdims=True); c.sum((0, 2)); c.sum(()); g.sum(1); (a > 0).sum(); a.T.sum(1)
        z.T.conj().sum(0); g.mean(0); c.mean((1, 2), keepdims=True); a.std(ddof=1); z.var(1); g.var(0)
        a.prod(1); g.prod(); e.sum(0); e.prod(0); a.max(); c.min(1); n.max(0); g.min(1, keepdims=True)
        np.ptp(a, 0); e.max(0, initial=3); a.sum(where=b > 0); e.max(1); a.argmax(); g.argmin(0); n.argmax(1)
        c.argmax(1, keepdims=True); np.nanargmin(n, 0); (a > 1).any(1); a.all(); e.all(0); np.nanmean(n, 0)
        np.nansum(n); np.nanstd(n, 1); np.nanmax(n, 0); np.count_nonzero(g, 0); np.average(a, 1, abs(v))
        np.median(a); np.median(g, 0); np.percentile(c, [10, 75], (0, 2))
        np.quantile(n, 0.3, 1, keepdims=True); np.add.reduce(a); a.cumsum(0); g.cumsum(); a.cumprod(0)
        np.cumulative_sum(v, include_initial=True); np.diff(a, 2, 0); np.diff(v, prepend=0); np.cov(a)
        np.cov(z, rowvar=False); np.cov(v, k); np.corrcoef(a.T); np.histogram(g, 3)
    """,
    "views": """
        a.T.ravel("K"); a.T.flatten("A"); c.transpose(1, 0, 2).ravel("K"); a.T.flat[2:9]; a.item(3)
        c.item(1, 2, 3); a[1:6:2, ::-1]; a[3]; a[:, -1]; a[2, 3]; v[:, None]; a.T[1:]; c[1]; c[:, 1:3, ::2]
        c[..., 0]; c[1, 2, 3]; c.T; c.mT; a.reshape(5, 7); a.ravel()[3:20]; a.T.ravel()
        a[1:5].reshape(2, -1, 5); a.reshape(5, 7, order="F"); a.flatten(); e.T; c.transpose(1, 0, 2)
        np.moveaxis(c, 1, 2); np.flip(c); np.rot90(a); a[:1].squeeze(); np.expand_dims(a, (0, 2))
        a.diagonal(); a.diagonal(-1); c.diagonal(0, 1, 2); np.broadcast_to(v, (3, 5)); np.atleast_2d(v)
        np.split(a, [2, 3]); np.hsplit(z, 2); np.unstack(c, axis=1); list(a); np.meshgrid(v, k[:2])
        np.shape(c); np.result_type(a, z); np.iscomplexobj(z)
    """,
    "indexing": """
        a[[5, 0, 5]]; a[:, k]; a[k, k]; a[np.ix_(k, k)]; a[k[:, None], 1]; a[a > 0]; a[:, v > 0]
        a[a[:, 0] > 9]; a[[]]; a[True]; c[[0, 2], :, [1, 4]]; c[:, [0, 2], [1, 4]]; c[1, :, k]
        c[c[:, :, 0] > 0]; c[..., k]; a.T[k, 1:]; v[g]; z.T.conj()[k]; np.take(a, k); a.take(k, 1)
        np.take_along_axis(a, a.argsort(1), 1); np.compress(v > 0, a, 1); np.where(g); np.argwhere(c > 1)
        np.flatnonzero(g); np.sort(g, 0); np.searchsorted(np.sort(v), a); np.unique(g, True, True, True)
        np.unique(n); np.isin(g, k)
    """,
    "joining": """
        np.concatenate([a, b, e]); np.concatenate([g, a], 1); np.concatenate([c, c], 2)
        np.concatenate([v, [1, 2]]); np.append(a, v); np.stack([a, b], -1); np.vstack([a, v])
        np.hstack([a, np.ones((7, 1))]); np.column_stack([v, k, s]); np.stack([a[0, 0, ...], 2])
        np.block([[s, z], [z.T, np.zeros((6, 6))]]); np.pad(a, ((1, 0), (2, 3)), constant_values=7)
        np.pad(v, 2, "reflect"); np.roll(a, 2); np.roll(c, (1, -2), (0, 2)); np.tile(v, (2, 3))
        a.repeat(2, 0); np.repeat(v, abs(k)); np.delete(a, [1, 3], 0); np.diag(v); np.diag(k, -1)
        np.diag(v, 2); np.diag(s); np.triu(a, 1); np.tril(c); np.zeros_like(g); np.full_like(a, 2)
        np.eye(4, 5, 1, like=a); np.arange(1, 4, 0.5, like=a); np.ones((2, 3), like=a)
        np.linspace(a[0, 0, ...], 3, 7); np.copy(a.T)
    """,
    "products": """
        a @ a.T; a.T @ b; v @ s @ v; a[1:] @ a[1:].T; c @ v; c @ c.mT; v @ c.mT; np.dot(a, v); a.dot(2)
        np.dot(a, c.mT); np.inner(a, b); np.outer(v, k); np.vdot(z, z); np.vecdot(a, b); np.kron(s, a)
        np.tensordot(c, c, ([0, 2], [0, 2])); np.trace(s, 1); np.cross(a[:, :3], b[:, 2:])
        np.einsum("ij,kj", a, b); np.einsum("ij,ij->i", a, b); np.einsum("ii", s); np.einsum("ij->ji", a)
        np.einsum("bij,bkj->bik", c, c); np.einsum("...j,j", c, v); np.einsum("i,ij,j", v, s, v)
        np.einsum("ij,k->jk", a, v)
    """,
    "linalg": """
        la.solve(s, v); la.solve(stack, stack); la.solve(stack, v[:3]); la.inv(stack); la.cholesky(s)
        la.cholesky(stack, upper=True); la.det(s); la.slogdet(stack); la.eigvalsh(stack)
        abs(la.eigh(s).eigenvectors); la.svd(a, False).S; abs(la.svd(a, False).Vh); abs(la.qr(a).Q)
        abs(la.qr(a, "r")); la.pinv(a); la.matrix_rank(a); la.lstsq(a, b); la.matrix_power(s, 5)
        la.matrix_power(s, -2); la.cond(s); la.cond(s, 1); la.norm(a); la.norm(g, axis=0); la.norm(c)
        la.norm(c, 1, -1, True); la.norm(c, "nuc", (2, 0)); la.norm(a, 2); la.norm(a, -np.inf, 1)
        la.vector_norm(c, axis=(0, 1), ord=3); la.matrix_norm(c); la.multi_dot([a, s, v]); la.trace(stack)
    """,
    "fft": """
        np.fft.fft(a, 8); np.fft.ifft2(z); np.fft.rfft(a, axis=0); np.fft.irfft(z, 13)
        np.fft.rfftn(c, norm="ortho"); np.fft.irfft2(z); np.fft.hfft(z); np.fft.ihfft(a); np.fft.fftshift(a)
        np.fft.ifftshift(c, 2)
    """,
}

ASSIGNMENTS = r"""
    s.flat[::6] += 1; a.T.flat[k] = [1, 2]; a.flat[3] = 0; np.putmask(a, a > 0, v); np.place(a, a > 0, v)
    np.put(a, k * 20, 1, "wrap"); np.put_along_axis(a, a.argmax(1, keepdims=True), 0, 1)
    np.divmod(a, b, out=(b, a)); np.fill_diagonal(a, v, wrap=True); np.power(k, k, out=k, where=k >= 0)
    np.copyto(g, n, "unsafe", n == n); z.real[0] = 3; z.imag[k, 1:] += 1; z.T.real[z.T.imag > 0] = 0
    r = z.imag[1]\nz *= 2j\nv = r; z[2].imag -= 1; a[2:5] = v; a[:4] -= v; a[1:] = a[:-1]; a[:, 0] = 1
    a[2, 3] = 9; a[...] = b; a[::-2, 1::2] *= 2; a.T[1] += 1; a[:] = 3; a[a < 0] = 0; a[a > 0] *= 2
    a[:, v > 0] = 7; a[k] = s; a[k, k] += 1; a[np.ix_(k[1:], k[1:])] = s[1:, 1:]; a[[0, 1]] = [[1], [2]]
    g[g < 0] = 2.7; g[0] = v * 3; g //= 2; g &= 1; c[1] = a[:4]; c[:, 1:3, ::2] = -1; c[[0, 2], :, [1, 4]] = 5
    c.T[0] += 1; c -= v; np.fill_diagonal(s, 0); np.fill_diagonal(a, [1, 2]); s[np.diag_indices(5)] += v
    np.add(a, b, out=a); np.exp(v, out=a[3]); s @= s; np.sqrt(a, out=a, where=a > 0); np.sum(a, 0, out=v)
    np.matmul(a, s, out=b); np.copyto(a, v, where=b > 0); np.put(a, k, v); a.fill(2); a.sort(0); z.real = 1
    z.imag *= 2; a.real += 1; a.reshape(5, 7)[1] = 0; a.ravel()[::3] = 1; a[0][1] = 4; a[1, 1, ...] += 1
    e[:] = v; row = a[0]\na += 1\nv = row; old = a * 2\na[0] = 0\nb = old
    new = a + 1\nnew[1:] *= 2\nnew += 1\na = new; copy = a.T.ravel()\ncopy[:] = 0
"""


def lines_of(text):
    return [
        line.strip()
        for row in text.splitlines()
        for line in row.replace("\\n", "\0").split(";")
        if line.strip()
    ]


def names_in(yard=None):
    arrays = {name: yard.asarray(x, tile=3) if yard else x.copy() for name, x in GIVEN.items()}
    return arrays | {"np": np, "la": np.linalg}


def assert_like(ours, theirs):
    if isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for one, other in zip(ours, theirs, strict=True):
            assert_like(one, other)
    elif isinstance(theirs, np.ndarray | np.generic):
        assert isinstance(ours, ty.Array) or np.ndim(theirs) == 0
        assert_same(ours, theirs)
    else:
        assert ours == theirs


@pytest.mark.parametrize("topic", EXPRESSIONS)
def test_expressions_run_in_the_cluster(yard, topic, subtests):
    ours, theirs = names_in(yard), names_in()
    for line in lines_of(EXPRESSIONS[topic]):
        with subtests.test(line):
            assert_like(eval(line, ours), eval(line, theirs))


def test_assignments_change_what_they_change_in_numpy(yard, subtests):
    for line in lines_of(ASSIGNMENTS):
        with subtests.test(line):
            code = compile(line.replace("\0", "\n"), "line", "exec")
            theirs = names_in()
            ours = {"np": np} | {
                name: yard.asarray(GIVEN[name], tile=3) for name in GIVEN if name in code.co_names
            }
            for names in (ours, theirs):
                exec(code, names)
            for name in GIVEN.keys() & set(code.co_names):
                assert_like(ours[name], theirs[name])


MISTAKES = """
    a + z; a[7]; a[0, 0, 0]; a[[0, 9]]; a[k + 9]; a[v > 0]; a[v]; a[k, k[:2]]; g + 300; g ** -1; g ** g
    -(a > 0); a & 1; float(v); a.reshape(4, -1); a.sum(2); e.max(); np.concatenate([a, z]); np.stack([a, v])
    np.einsum("ij,ij", a, z); la.inv(a); la.cholesky(-s); a[0] = z[0]; a[k] = b; g[0] = 300; g[0, 0] = np.nan
    g += 0.5; v += a; a[9] = 1; a[k + 9] = 1; a.diagonal()[0] = 1; np.add(a, b, out=g)
    np.broadcast_to(v, (2, 5))[0] = 1; a.imag[0] = 1; len(a[0, 0, ...]); c.transpose(0, 1); a @ a
"""


def test_numpys_mistakes_raise_its_exceptions_at_once_and_change_nothing(yard, subtests):
    ours = names_in(yard)
    for line in lines_of(MISTAKES):
        with subtests.test(line):
            with pytest.raises(Exception) as theirs:  # noqa: B017
                exec(line, names_in())
            with pytest.raises(TypeError if issubclass(theirs.type, TypeError) else theirs.type):
                exec(line, ours)
    for name, values in GIVEN.items():
        assert_same(ours[name], values, slack=0)


@pytest.mark.parametrize("structure", ["lower", "symmetric"])
def test_a_triangle_widens_only_for_a_write_that_it_cannot_hold(yard, structure):
    expected = np.tril(GIVEN["s"]) if structure == "lower" else GIVEN["s"].copy()
    a = yard.asarray(expected, tile=2, structure=structure)
    for x in (a, expected):
        np.fill_diagonal(x, 3)
        x[abs(x) > 2.5] = 7
    assert a._view.stores_triangle()
    a[0, 4] = expected[0, 4] = 5
    assert_same(a, expected)


@pytest.mark.parametrize("structure", ["lower", "upper"])
def test_numpy_reads_the_triangle_that_it_is_told_to(yard, structure):
    host = (np.tril if structure == "lower" else np.triu)(GIVEN["s"])
    a = yard.asarray(host, tile=2, structure=structure)
    for (ours, theirs), upper in itertools.product([(a, host), (a.T, host.T)], [False, True]):
        assert_same(np.linalg.eigvalsh(ours, "LU"[upper]), np.linalg.eigvalsh(theirs, "LU"[upper]))
        assert_same(np.linalg.cholesky(ours, upper=upper), np.linalg.cholesky(theirs, upper=upper))


def test_a_file_loads_in_the_type_that_is_asked_for(yard, tmp_path):
    np.save(tmp_path / "g.npy", GIVEN["g"])
    assert_same(yard.load(tmp_path / "g.npy"), GIVEN["g"])
    assert_same(yard.load(tmp_path / "g.npy", "float32"), GIVEN["g"].astype("float32"))
    with pytest.raises(ty.InputError, match="uint8"):
        yard.load(tmp_path / "g.npy", "uint8")


def test_a_write_is_never_dropped(yard):
    a = yard.asarray(GIVEN["a"])
    factor, _ = ty.linalg.cho_factor(yard.asarray(GIVEN["s"]))
    writes = [
        lambda: factor.__setitem__(0, 1),
        lambda: np.add.at(a, [0], 1),
        lambda: np.modf(a, out=(a, a), where=a > 0),
        lambda: yard.routines.add_diagonal(a[1:], 1),
        lambda: yard.stream(a[1:]),
        lambda: a.__setitem__(slice(2), (a[:2] * np.nan).astype(int)),
    ]
    for write in writes:
        with pytest.raises((ValueError, TypeError)), warnings.catch_warnings(action="ignore"):
            write()
    assert_same(a, GIVEN["a"])


def test_deferred_work_sees_its_operands_as_they_were(yard):
    host = np.ones(5)
    changes = [
        lambda a: host.fill(9),
        lambda a: yard.routines.add_diagonal(a, 1),
        lambda a: yard.submit({"steps": ["fill(A, ones)"]}, arrays={"A": a}).result(),
        lambda a: ty.linalg.cho_factor(a, overwrite_a=True),
        lambda a: a.free(),
    ]
    for change in changes:
        a = yard.asarray(GIVEN["s"])
        deferred, expected = a.T * host, GIVEN["s"].T * host
        change(a)
        assert_same(deferred, expected)
    yard["captured"] = host
    deferred = yard["captured"] + 1
    yard["captured"] = 0 * host
    assert_same(deferred, host + 1)
    del yard["captured"]


def test_a_view_that_was_copied_for_a_product_follows_later_changes(yard):
    a = yard.asarray(GIVEN["a"])
    view = a[1:4]
    view @ GIVEN["v"]
    a[2] = 0
    assert (view @ GIVEN["v"])[1] == 0


def latest_jobs(cluster, count):
    return cluster.stub.ListJobs(api.ListJobsRequest(page_size=count)).jobs


def test_an_expression_is_one_job_and_a_block_costs_its_own_tiles(cluster, yard):
    x = yard.ones((64, 64), tile=2).wait()
    (before,) = latest_jobs(cluster, 1)
    (np.exp(-x * x / 2) * np.cos(x) + 1).wait()
    x[10:12, 20:23] = np.zeros((2, 3))
    block, expression, first = latest_jobs(cluster, 3)
    assert (
        first.id == before.id
        and expression.tasks == 32 * 32
        and block.tasks < 20
        and block.replicated_bytes < 1000
    )


def test_a_long_loop_of_deferred_work_uses_bounded_memory(yard):
    def memory_after(x, count):
        for _ in range(count):
            x = x + 1
        gc.collect()
        return x, tracemalloc.get_traced_memory()[0]

    x = yard.zeros(8)
    tracemalloc.start()
    try:
        x, early = memory_after(x, 1000)
        x, late = memory_after(x, 5000)
    finally:
        tracemalloc.stop()
    assert late < early + 2e6 and x[0] == 6000
    for _ in range(100):  # a tree of 2^100 leaves, and then more operands than a formula takes
        x = (x + x) / 2
    assert sum(x * np.full(8, k) for k in range(60))[0] == 6000 * 1770


def test_a_numpy_array_as_out_gets_only_the_result(yard):
    a, total = yard.asarray(GIVEN["a"]), np.zeros(5)
    yard.download_limit = 0
    np.sum(a, 0, out=total)
    total += a[0]
    assert_same(total, GIVEN["a"].sum(0) + GIVEN["a"][0])


def test_a_function_that_the_cluster_lacks_says_once_that_it_downloads(yard):
    a = yard.asarray(GIVEN["s"])
    with pytest.warns(ty.DownloadWarning, match="numpy.linalg.eigvals does not run in the cluster") as said:
        assert_same(np.linalg.eigvals(a), np.linalg.eigvals(GIVEN["s"]))
        np.linalg.eigvals(a)
    assert [warning.filename for warning in said] == [__file__]
    for call in (
        lambda: np.spacing(a),
        lambda: np.quantile(a, 0.5, method="lower"),
        lambda: np.pad(a, 1, "mean"),
    ):
        with pytest.warns(ty.DownloadWarning):
            assert isinstance(call(), np.ndarray | np.generic)
