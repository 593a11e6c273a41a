"""What the CLI does with no cluster: help, bad usage, and faults that it finds before starting one."""

import json
import re
import shlex

import numpy as np
import pytest

from harness import ROOT


def commands(cli):
    return re.findall(r"^  ([a-z-]+) +[A-Z]", cli("--help").stdout, re.MULTILINE)


def test_every_command_has_help_with_examples_and_a_place_in_the_manual(cli):
    manual = (ROOT / "docs" / "cli.md").read_text()
    names = commands(cli)
    assert {"up", "solve", "submit", "bench", "call", "steer"} <= set(names)
    for name in names:
        text = cli(name, "--help").stdout
        examples = text.partition("Examples:\n")[2].splitlines()
        assert examples and all(shlex.split(line)[:2] == ["tileyard", name] for line in examples)
        options = {word for line in examples for word in line.partition(" -- ")[0].split() if word[0] == "-"}
        assert all(option in text.partition("Examples:")[0] for option in options)
        assert f"`{name}" in manual
    assert cli("help", "solve").stdout == cli("solve", "-h").stdout


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "a command is required"),
        ("solv", "did you mean 'solve'?"),
        ("solve A.npy", "B is required"),
        ("solve A.npy A.npy", "--output is required"),
        ("solve A.npy A.npy A.npy -o x.npy", "'A.npy' was not expected"),
        ("solve A.npy A.npy -o x.npy --asume pos", "did you mean '--assume'?"),
        ("solve A.npy A.npy -o x.npy --assume spd", "--assume must be one of gen, pos"),
        ("solve A.npy A.npy -o x.npy --tile 0", "--tile must be a whole number of at least 1"),
        ("solve A.npy A.npy -o x.npy --agents 0", "--agents must be"),
        ("solve A.npy A.npy -o x.npy --priority 11", "from -10 to 10"),
        ("solve A.npy missing.npy -o x.npy", "missing.npy"),
        ("solve A.npy A.npy -o nowhere/x.npy", "nowhere/x.npy"),
        ("solve A.npy A.npy -o x.xlsx", "x.xlsx"),
        ("solve A.npy A.npy -o @", "not the name of an array"),
        ("gen spd 3 4 -o x.npy", "square"),
        ("gen spd -3 -o x.npy", "ROWS must be"),
        ("gen hilbert 3 -o x.npy", "KIND must be one of"),
        ("eigsh A.npy -k many", "--k must be a whole number"),
        ("eigsh A.npy --tol small", "--tol must be a number"),
        ("cumsum A.npy --axis last -o x.npy", "'last', which is no number"),
        ("lu A.npy", "give -o @NAME"),
        ("qr A.npy -o x.npy", "--q FILE and --r FILE"),
        ("qr A.npy --q x.npy --r ./x.npy", "give each its own file"),
        ("put A A.npy", "the file comes first"),
        ("up --memory lots", "--memory must be a size"),
        ("up --plugin missing.so", "missing.so is not a file"),
        ("up --data-root A.npy", "A.npy is not a directory"),
        ("run", "COMMAND is required"),
        ("bench cholesky", "--n is required"),
        ("bench lu --n 8 --sweeps 2", "only for gauss-seidel"),
        ("steer 1 tol", "NAME=VALUE"),
        ("wait first", "ID must be"),
        ("submit missing.yaml", "missing.yaml"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2_before_any_cluster_starts(cli, tmp_path, line, complaint):
    np.save(tmp_path / "A.npy", np.eye(2))
    result = cli("--json", *line.split(), exit=2)
    message = json.loads(result.stdout)["error"]["message"]
    assert complaint in message
    assert result.stderr == f"tileyard: {message}\n"
    assert [path.name for path in tmp_path.iterdir()] == ["A.npy"]


@pytest.mark.parametrize(
    "line", ["status", "down", "ls", "jobs", "put A.npy A", "norm @A", "gen ones 2 -o @A"]
)
def test_what_needs_a_running_cluster_exits_3_without_one(cli, tmp_path, line):
    np.save(tmp_path / "A.npy", np.eye(2))
    result = cli(*line.split(), exit=3)
    assert result.stdout == "" and "no cluster is running" in result.stderr


def test_a_named_cluster_is_never_replaced_by_a_private_one(cli, tmp_path):
    named = cli("gen", "ones", 2, "-o", "x.npy", "--cluster", "gone", exit=3)
    inherited = cli("gen", "ones", 2, "-o", "x.npy", env={"TILEYARD_CLUSTER": tmp_path / "gone"}, exit=3)
    assert named.stderr == inherited.stderr and str(tmp_path / "gone") in named.stderr
    assert not list(tmp_path.iterdir())


def test_an_error_shows_control_characters_as_question_marks(cli):
    assert "a?[2J?b.npy" in cli("show", "a\x1b[2J\nb.npy", exit=2).stderr


def test_show_reads_a_file_itself(cli, tmp_path):
    a = np.asfortranarray(np.arange(200.0).reshape(20, 10))
    np.save(tmp_path / "A.npy", a)
    shown = cli.json("show", "A.npy", "--rows", 3, "--cols", 4)
    assert (shown["shape"], shown["type"], shown["values"]) == ([20, 10], "float64", a[:3, :4].tolist())
    (tmp_path / "S.mtx").write_text(
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1.5\n2 1 1\n"
    )
    assert cli.json("show", "S.mtx")["values"] == [[0, 2.5], [2.5, 0]]
    np.save(tmp_path / "v.npy", [np.nan, -np.inf, 1])
    assert cli.json("show", "v.npy")["values"] == ["NaN", "-Infinity", 1]
