"""The measurement of a start under Slurm."""

import contextlib
import json
import tempfile
from pathlib import Path

from harness import ROOT
from harness.slurm import Slurm, missing_for_slurm


def slurm_start():
    """From the first line of a job's script to a ready cluster, on three nodes that share this machine."""
    if missing_for_slurm():
        raise RuntimeError(missing_for_slurm())
    with (
        tempfile.TemporaryDirectory(prefix="tileyard-bench-") as home,
        contextlib.closing(Slurm()) as slurm,
        contextlib.closing(slurm.cli(home, home)) as cli,
    ):
        tileyard = ROOT / "out/bin/tileyard"
        script = f"date +%s.%N; {tileyard} up --no-shared-memory --json; date +%s.%N; {tileyard} down >&2"
        assert slurm.wait(slurm.sbatch(cli, "-N3", "-o", "out", "-e", "err", "--wrap", script))[1] == 0
        start, cluster, end = (Path(home) / "out").read_text().splitlines()
    assert [agent["state"] for agent in json.loads(cluster)["agents"]] == ["ready"] * 3
    return {"seconds": float(end) - float(start)}
