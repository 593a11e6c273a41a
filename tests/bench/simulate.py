"""Prints the tables of agent/simulation/README.md, from `tileyard submit --dry-run --agents N`."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GIB = 2**30
CORES = 32
GBPS = 100
# What libfabric's tcp provider gives on loopback.
LOOPBACK = ["--network-gbps", 20, "--network-latency", 20e-6]


@dataclass(frozen=True)
class Work:
    name: str
    step: str
    structure: str
    flops_per_cube: float

    def order(self, total_bytes):
        """Of the matrix whose stored part has that size."""
        return math.isqrt(int(total_bytes) // (8 if self.structure == "full" else 4))

    def matrix(self, n, tile=None):
        source = dict(rows=n, cols=n, structure=self.structure, fill="random" if self.pivots else "spd")
        return source | (dict(tile=tile) if tile else {})

    @property
    def pivots(self):
        return self.name == "pivoted LU"


WORKS = [
    Work("Cholesky", "cholesky(A, overwrite=true, check=false)", "symmetric", 1 / 3),
    Work("unpivoted LU", "lu(A, overwrite=true, check=false, pivot=false)", "full", 2 / 3),
    Work("pivoted LU", "lu(A, overwrite=true, check=false)", "full", 2 / 3),
]


@dataclass(frozen=True)
class Run:
    """One line of the table. Bytes are those of one agent."""

    work: Work
    agents: int
    method: str
    n: int
    tile: int
    gemm_gflops: float
    seconds: float
    critical_path: float
    survey: float
    expansion: float
    memory: float
    task_bytes: float
    tile_state_bytes: int
    traffic: float
    link_bytes: float

    def cells(self):
        attainable = self.agents * CORES * self.gemm_gflops * 1e9 * self.seconds
        following = self.survey + self.expansion
        return {
            "work": self.work.name,
            "agents": f"{self.agents:,}",
            "method": self.method,
            "n": f"{self.n:,}",
            "tile": str(self.tile),
            "gemm, GFLOP/s": f"{self.gemm_gflops:.0f}",
            "seconds": f"{self.seconds:,.0f}",
            "efficiency": f"{self.work.flops_per_cube * self.n**3 / attainable:.1%}",
            "critical path": f"{self.critical_path / self.seconds:.0%}",
            "survey and expansion": f"{following:.1f} s, {following / self.seconds:.1%}",
            "memory, GiB": f"{self.memory / GIB:.1f}",
            "traffic, GiB": f"{self.traffic / GIB:,.0f}",
            "busiest link": f"{self.link_bytes * 8 / (GBPS * 1e9) / self.seconds:.0%}",
        }


def write_flow(cli, source, *steps):
    fields = ", ".join(f"{key}: {value}" for key, value in source.items())
    (cli.cwd / "flow.yaml").write_text(f"arrays: {{A: {{{fields}}}}}\nsteps: {list(steps)}\n")
    return "flow.yaml"


def default_tile(cli, n):
    """The size of the one tile that a task on a second agent must fetch."""
    flow = write_flow(cli, dict(rows=n, cols=n, distribution="column_cyclic"), "copy(A[0,0], A[0,1])")
    estimate = cli.json("submit", flow, "--dry-run", "--agents", 1024, "--core-gflops", 1)
    return math.isqrt(estimate["task_bytes"] // 8)


def simulate(cli, work, agents, gib, tile=None, gbps=GBPS):
    n = work.order(agents * gib * GIB)
    tile = tile or default_tile(cli, n)
    flow = write_flow(cli, work.matrix(n, tile), f"F = {work.step}")
    options = ["--agents", agents, "--cores", CORES, "--network-gbps", gbps, "--thorough"]
    estimate = cli.json("submit", flow, "--dry-run", *options, timeout=3600)
    found = estimate["prediction"]
    assert found["method"] == "simulated" and found["complete"], found["caveats"]
    return Run(
        work,
        agents,
        "simulated",
        n,
        tile,
        gemm_gflops=next(kernel["gflops"] for kernel in found["kernels"] if kernel["name"] == "gemm"),
        seconds=found["seconds"],
        critical_path=found["critical_path_seconds"],
        survey=found["survey_seconds"],
        expansion=found["expansion_seconds"],
        memory=found["memory_with_copies"],
        task_bytes=estimate["task_bytes"],
        tile_state_bytes=found["tile_state_bytes"],
        traffic=found["moved_bytes_per_agent"],
        link_bytes=found["busiest_link"]["bytes"],
    )


def extrapolate(cli, work, base, agents, gib):
    """From a scale model on `base` agents, as the simulator's README explains. Both numbers are squares."""
    small, large = math.isqrt(base), math.isqrt(agents)
    longer, readers = large / small, (large - 1) / (small - 1)
    n = work.order(agents * gib * GIB)
    model = simulate(cli, work, base, gib, default_tile(cli, n), GBPS / readers)
    # A pivoted panel is one task, so it grows with the matrix, in time and in the tiles that it fetches.
    panel = longer if work.pivots else 1
    path = model.critical_path * longer * panel
    survey = model.survey * longer**3
    tile_states = model.tile_state_bytes * (n**2 - model.n**2) / model.tile**2
    return replace(
        model,
        agents=agents,
        method=f"extrapolated from {base}",
        n=n,
        seconds=survey + (model.seconds - model.survey + model.critical_path * (panel - 1)) * longer,
        critical_path=path,
        survey=survey,
        expansion=model.expansion * longer**3,
        memory=model.memory + model.task_bytes * (panel - 1) + tile_states,
        traffic=model.traffic * readers,
        link_bytes=model.link_bytes * readers,
    )


def scaling_table(gib, long):
    from harness import Cli

    with tempfile.TemporaryDirectory(prefix="tileyard-simulate-") as home:
        cli = Cli(home, home)
        for work in WORKS:
            # Pivoting doubles the tasks, and its time hardly depends on the links.
            for agents in (4, 16) if work.pivots and not long else (4, 16, 64):
                yield simulate(cli, work, agents, gib).cells()
            yield extrapolate(cli, work, 16, 64, gib).cells()
            yield extrapolate(cli, work, 16, 1024, gib).cells()
            if long and not work.pivots:
                yield extrapolate(cli, work, 64, 1024, gib).cells()


def run_and_predict(cluster, work, n, options):
    """The seconds and the share of the cores' time in kernels: first the real ones, then the simulated."""
    cluster.run([], {"A": {"keep": "A"}}, A=work.matrix(n))
    cli = cluster.cli
    flow = write_flow(cli, dict(use="A"), f"F = {work.step}")
    found = cli.json("submit", flow, "--dry-run", "--agents", 2, "--cores", 1, *options)["prediction"]
    job = cli.json("submit", flow, "--trace")
    shares = cli.json("report", job["job"], "-o", "report.html")["shares"]
    return job["seconds"], shares["in_kernels"], found["seconds"], found["efficiency"]


def check_table(n, runs):
    from clusters import cluster_of

    for shape, network, options in (("2x1", "shared memory", []), ("tcp", "tcp", LOOPBACK)):
        with cluster_of(shape) as cluster:
            for work in WORKS:
                results = [run_and_predict(cluster, work, n, options) for _ in range(runs)]
                real, real_share, simulated, share = map(statistics.median, zip(*results, strict=True))
                yield {
                    "work": work.name,
                    "over": network,
                    "real, s": f"{real:.2f}",
                    "simulated, s": f"{simulated:.2f}",
                    "error": f"{simulated / real - 1:+.0%}",
                    "in kernels, real": f"{real_share:.0%}",
                    "in kernels, simulated": f"{share:.0%}",
                }


def main():
    parser = argparse.ArgumentParser(prog="./dev simulate", description=__doc__)
    parser.add_argument("--gib", type=float, default=16, help="of matrix for each agent (16)")
    parser.add_argument("--long", action="store_true", help="add the lines that take three more minutes")
    parser.add_argument("--check", action="store_true", help="compare with real runs on two agents instead")
    parser.add_argument("--n", type=int, default=5120, help="the order of the matrix for --check (5120)")
    parser.add_argument("--runs", type=int, default=3, help="of each, for --check (3)")
    parser.add_argument("--no-build", action="store_true", help="use the programs that are in out/bin/")
    arguments = parser.parse_args()
    if not (arguments.gib >= 0.001 and arguments.n > 0 and arguments.runs > 0):
        parser.error("--gib must be at least 0.001, and --n and --runs at least 1")
    if not arguments.no_build:
        subprocess.run([ROOT / "tools/build.sh"], cwd=ROOT, check=True)
    # The harness of the system tests needs the stubs.
    subprocess.run([ROOT / "tools/stubs.sh"], cwd=ROOT, check=True)
    sys.path += [str(ROOT / "tests/system"), str(ROOT / "client/python")]

    rows = (
        check_table(arguments.n, arguments.runs)
        if arguments.check
        else scaling_table(arguments.gib, arguments.long)
    )
    for number, row in enumerate(rows):
        for line in ([row, ["---"] * len(row)] if number == 0 else []) + [row.values()]:
            print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
