"""Measurements of a start under Slurm, and of what TLS costs."""

import contextlib
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import ROOT, Cli, make_certificate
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


def upload(n, tls):
    """The whole of `put`, with no data root, so that every byte crosses gRPC twice."""
    with (
        tempfile.TemporaryDirectory(prefix="tileyard-bench-") as home,
        contextlib.closing(Cli(home, home)) as cli,
    ):
        array = np.random.default_rng(1).random((n, n))
        np.save(Path(home) / "A.npy", array)
        certificate, key = make_certificate(Path(home), "tileyard")
        options = ["--tls-cert", certificate, "--tls-key", key] if tls else []
        up = cli.start("up", "--foreground", "--agents", 2, "--cores", 1, *options)
        assert "is ready" in up.stdout.readline(), up.stderr.read()
        start = time.perf_counter()
        cli("put", "A.npy", "A")
        seconds = time.perf_counter() - start
        norm = float(cli("norm", "@A").stdout.split()[-1])
        np.testing.assert_allclose(norm, np.linalg.norm(array), rtol=1e-11)
        cli("down", "--discard")
    return {"gb_per_s": array.nbytes / 1e9 / seconds}
