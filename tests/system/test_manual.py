"""The tutorial's commands, and the complete programs in the manual, work as printed."""

import re
import subprocess

import numpy as np

from harness import ROOT


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def test_the_tutorial_runs(cli):
    script = "\n".join(blocks("tutorial.md", "sh"))
    try:
        done = subprocess.run(
            ["bash", "-euc", script], cwd=ROOT, env=cli.env, capture_output=True, text=True, timeout=300
        )
    finally:
        cli("down", check=False)
    assert done.returncode == 0, done.stdout + done.stderr

    def scalar(name):
        return float(re.search(rf"\b{name}\W+([\d.e+-]+)", done.stdout)[1])

    assert scalar("error") < 1e-10
    assert scalar("difference") < 1e-14
    assert 5 < scalar("iterations") < 15
    assert scalar("nonzeros") == 2998


def test_the_manuals_workflow_runs(cluster, tmp_path):
    (tmp_path / "flow.yaml").write_text(blocks("workflows.md", "yaml")[0])
    job = cluster.cli.json("submit", "flow.yaml", "--set", "n=50", "--set", "b=16")
    assert np.isclose(job["scalars"]["size"], np.linalg.norm(np.load(tmp_path / "x.npy")))


def test_the_manuals_plugins_run(build_plugin, new_cluster):
    team_programs = [blocks(page, "cpp")[0] for page in ("teams.md", "collectives.md")]
    source = "\n".join([*blocks("plugins.md", "cpp"), *team_programs])
    cluster = new_cluster("--agents", 1, "--plugin", build_plugin(source, extra_flags=["-O0"]))
    steps = ["Y = doubled(X)", "blend(X[0], Y[0])", "above = count_above(X, 0.5)", "mean = team_mean(X)"]
    result = cluster.run(steps, ["Y"], X=np.arange(4.0))
    np.testing.assert_array_equal(result["Y"], 1.5 * np.arange(4.0))
    assert (result["above"], result["mean"]) == (3, 1.5)
