"""Map-reduce over arrays and text files, with the functions of the two examples and a few more."""

import collections
import contextlib
import gzip
import re
import subprocess
import sys

import numpy as np
import pytest

import tileyard as ty
from harness import ROOT, Cluster, wait_until
from python_cases import random
from tileyard.v1 import error_pb2

CHUNK = 1 << 20


@pytest.fixture(scope="module")
def clusters(build_plugin, tmp_path_factory):
    options = ["--memory", "256M", "--data-root", tmp_path_factory.getbasetemp()]
    for source in ("tests/system/plugins/map_reduce.cc", "examples/linear_regression/linear_regression.cc"):
        options += ["--plugin", build_plugin(source)]
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(contextlib.closing(Cluster(tmp_path_factory.mktemp("home"), *options, *more)))
            for more in (["--agents", 1], ["--agents", 3, "--no-shared-memory", "--provider", "tcp"])
        ]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    """Lines end at, just before and just after the ends of chunks, and one covers a whole chunk."""
    rng = np.random.default_rng(1)
    words = [f"{'aBé'[k % 3]}{k}" for k in range(3000)]

    def lines(size):
        text = "".join(" ".join(rng.choice(words, 50)) + ",\r\n" for _ in range(size // 300 + 1)).encode()
        return text[: size - 20].decode(errors="ignore").encode().ljust(size - 1) + b"\n"

    contents = [
        lines(CHUNK) + lines(CHUNK - 1) + lines(CHUNK + 2) + b"\nb tail",
        b"",
        b"long " * (CHUNK // 2),
    ]
    paths = [tmp_path_factory.mktemp("text") / "a.txt" for _ in contents]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths


def test_words_are_counted_and_lines_reduced_in_order(clusters, texts):
    contents = [path.read_bytes() for path in texts]
    words = re.findall(rb"[a-z0-9\x80-\xff]+", b"\n".join(contents).lower())
    counts = [(word.decode(), count) for word, count in sorted(collections.Counter(words).items())]
    lines = [line for content in contents for line in content.splitlines()]
    lengths = {line[:1].decode(errors="surrogateescape"): len(line) for line in lines}
    for cluster in clusters:
        with ty.connect(cluster.directory) as yard:
            assert list(yard.map_reduce_text("word_count", texts).items()) == counts
            assert yard.map_reduce_text("last_lengths", texts) == lengths
            assert yard.map_reduce_text("word_count", texts[1]) == {}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_byte_order_marks_reach_no_function(clusters, tmp_path, end):
    # The first line's end starts on the last byte of a chunk, and the third line crosses into a further one.
    lines = ["a" * (CHUNK - 4), "bb", "c" * CHUNK, "\ufeffdddd", "e\xa0f \u201cf\u201d"]
    (text := tmp_path / "a.txt").write_bytes(end.join(lines).encode("utf-8-sig"))
    with ty.connect(clusters[1].directory) as yard:
        lengths = yard.map_reduce_text("last_lengths", text)
        words = yard.map_reduce_text("word_count", text)
    assert lengths == {"a": CHUNK - 4, "b": 2, "c": CHUNK, "d": 4, "e": 12}
    assert words == {lines[0]: 1, "bb": 1, lines[2]: 1, "dddd": 1, "e": 1, "f": 2}


def test_a_file_that_is_not_plain_text_is_refused(clusters, tmp_path):
    for content, cause in [
        ("a b".encode("utf-16"), "has binary data at byte 3: give plain text, and if it is in UTF-16, save"),
        ("a b".encode("utf-16-le"), "has binary data at byte 1"),
        (gzip.compress(b"a b"), "is compressed"),
    ]:
        (text := tmp_path / "a.txt").write_bytes(content)
        assert f"a.txt {cause}" in clusters[1].cli("map-reduce", "word_count", text, exit=2).stderr


def test_a_cancelled_map_reduce_leaves_lines_unread_and_the_cluster_goes_on(clusters, tmp_path):
    lines, copies = 20, 25
    (text := tmp_path / "long.txt").write_bytes((b"a" * (CHUNK - 1) + b"\n") * lines)
    (short := tmp_path / "short.txt").write_text("b a b\n")
    files = "|".join([str(text)] * copies)
    for number, cluster in enumerate(clusters):
        log = tmp_path / f"{number}.log"
        with ty.connect(cluster.directory) as yard:
            job = yard.submit({"steps": [f'pairs = dawdle("{files}", "{log}")']})
            wait_until(log.exists)
            assert job.cancel()
            mapped = log.stat().st_size
            assert yard.map_reduce_text("word_count", short) == {"a": 1, "b": 2}
        assert mapped == log.stat().st_size < lines * copies


def test_keys_that_do_not_fit_the_budget_fail_the_job_alone(clusters, tmp_path):
    (text := tmp_path / "a.txt").write_text("a\n")
    error = clusters[0].fail(f'P = numbered("{text}", 100000, 100000)')
    assert error.reason == error_pb2.Error.OUT_OF_MEMORY
    assert re.search(r"holds \d+ KiB for the keys and values of a map-reduce", error.message)
    job = clusters[0].run(f'P = numbered("{text}", 2, 1)', ["P.values"])
    assert job["P.values"].tolist() == [0, 1] and job.job.total_tasks == 0


def test_a_result_too_large_to_wait_on_the_heap_is_found_again(new_cluster, build_plugin, tmp_path):
    (text := tmp_path / "a.txt").write_text("a\n")
    plugin, count = build_plugin("tests/system/plugins/map_reduce.cc"), 300_000
    cluster = new_cluster("--agents", 1, "--memory", "512M", "--data-root", tmp_path, "--plugin", plugin)
    with ty.connect(cluster.directory) as yard:
        values = yard.routines.numbered(str(text), count, 95).values.to_numpy()
    assert values.tolist() == sorted(range(count), key=str)


def test_a_plugin_has_the_c_librarys_one_stream_of_random_numbers(clusters):
    # In another process, since gRPC's threads draw from this one's stream.
    script = "import ctypes; c = ctypes.CDLL(None); c.srand(7); print(*(c.rand() for _ in range(5)))"
    expected = subprocess.check_output([sys.executable, "-c", script]).split()
    drawn = clusters[0].run("draw(X[0, 0])", ["X"], X=np.zeros(5, np.int64))["X"]
    assert drawn.tolist() == list(map(int, expected))


def test_the_command_prints_writes_and_keeps_the_pairs(clusters, tmp_path):
    cli, text = clusters[1].cli, tmp_path / "a.txt"
    text.write_text("b a, c\nC b c\n")
    assert cli("map-reduce", "word_count", text, text).stdout == "a\t2\nb\t4\nc\t6\n"
    assert cli.json("map-reduce", "word_count", text, "--top", 2)["pairs"] == [["c", 3], ["b", 2]]
    cli("map-reduce", "word_count", text, "-o", tmp_path / "counts.tsv")
    assert (tmp_path / "counts.tsv").read_text() == "a\t1\nb\t2\nc\t3\n"
    cli("map-reduce", "thirds", text, "-o", tmp_path / "thirds.tsv")
    assert np.loadtxt(tmp_path / "thirds.tsv", delimiter="\t", usecols=1).tolist() == [1 / 3, 1 / 3]
    cli("map-reduce", "word_count", text, "-o", "@words")
    assert clusters[1].download("words.values").tolist() == [1, 2, 3]
    assert "leave out --top" in cli("map-reduce", "word_count", text, "-o", "@w", "--top", 1, exit=2).stderr
    refused = cli("map-reduce", "last_lengths", text, "--set", "forbidden=C b c", exit=2)
    assert "a line says C b c" in refused.stderr
    assert "missing.txt" in cli("map-reduce", "word_count", tmp_path / "missing.txt", exit=2).stderr
    assert "outside the cluster's data roots" in cli("map-reduce", "word_count", __file__, exit=2).stderr


def test_the_regression_example_finds_its_line(clusters):
    result = clusters[1].cli.json("submit", ROOT / "examples/linear_regression/regression.yaml")
    assert result["scalars"]["intercept"] == pytest.approx(4, abs=0.01)
    assert result["results"]["slopes"] == pytest.approx([2, -1, 0.5], abs=0.01)


@pytest.mark.parametrize("rows", [0, 1, 500])
@pytest.mark.parametrize("distribution", ["block_cyclic", "blocks"])
def test_sums_over_rows_have_the_same_bits_on_any_cluster(clusters, rows, distribution):
    x, y = random((rows, 3)), random(rows)
    step = 'S = map_reduce(X, "normal_equations", B=y, rows=4, cols=5)'
    layouts = {"X": dict(tile=1, tile_width=3, distribution=distribution), "y": dict(tile=7)}
    alone, shared = (cluster.run(step, "S", layouts=layouts, X=x, y=y)["S"] for cluster in clusters)
    z = np.column_stack([np.ones(rows), x, y])
    np.testing.assert_allclose(shared, z[:, :4].T @ z, atol=1e-11)
    assert alone.tobytes() == shared.tobytes()


def test_a_plugin_gives_the_reduction_too(clusters):
    x = random((200, 5)) - 100
    with ty.connect(clusters[1].directory) as yard:
        maxima = yard.routines.map_reduce(yard.asarray(x, tile=2), "column_maxima", "keep_larger", 5, p1=1)
        np.testing.assert_array_equal(maxima.to_numpy(), x.max(axis=0) + 1, strict=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ('"column_maximum"', "did you mean 'column_maxima'"),
        ('"column_maxima", "larger"', "there is no kernel 'larger'"),
        ('"column_maxima", rows=0', "cannot be 0 x 1"),
        ('"normal_equations", B=slice(X, 0, 2)', "a row for each row"),
    ],
)
def test_bad_arguments_are_refused(clusters, arguments, words):
    error = clusters[0].fail(f"S = map_reduce(X, {arguments})", X=np.ones((3, 1)))
    assert error.reason == error_pb2.Error.INVALID_INPUT and words in error.message, error
