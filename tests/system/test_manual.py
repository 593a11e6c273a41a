"""The manual's links lead somewhere, and its tutorial and complete programs work as printed."""

import re
import subprocess

import numpy as np

from harness import ROOT


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def pages():
    made = (".", "out", "bazel-")
    folders = [path for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith(made)]
    return [*ROOT.glob("*.md"), *(page for folder in folders for page in folder.rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_resolves():
    links = [
        (page, link)
        for page in pages()
        for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    ]
    assert (ROOT / "README.md", "docs/tutorial.md") in links
    assert [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(page, link)] == []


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
    cluster = new_cluster("--agents", 1, "--plugin", build_plugin(source))
    steps = ["Y = doubled(X)", "blend(X[0], Y[0])", "above = count_above(X, 0.5)", "mean = team_mean(X)"]
    result = cluster.run(steps, ["Y"], X=np.arange(4.0))
    np.testing.assert_array_equal(result["Y"], 1.5 * np.arange(4.0))
    assert (result["above"], result["mean"]) == (3, 1.5)
