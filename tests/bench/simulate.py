"""Prints the tables of agent/simulation/README.md, from `tileyard submit --dry-run --agents N`."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from predictions import CORES, GBPS, GIB, WORKS, Work, default_tile, predict, write_flow

ROOT = Path(__file__).resolve().parents[2]
USUAL_LINES = [
    *(f"{name}:{agents}" for name in ("Cholesky", "solve", "QR", "lstsq") for agents in (16, "1024~16,64")),
    *(f"{name}:{agents}:100000" for name in ("Cholesky", "solve") for agents in (16, 64)),
]


@dataclass(frozen=True)
class Run:
    """One line of the table."""

    work: Work
    agents: int
    method: str
    n: int
    tile: int
    seconds: float
    busy: float
    of_gemm: float | None  # the textbook's flops, over what all cores would do in gemm
    following: float  # the survey and the expansion
    memory: float
    link_share: float

    def cells(self):
        return {
            "work": self.work.name,
            "agents": f"{self.agents:,}",
            "method": self.method,
            "n": f"{self.n:,}",
            "tile": str(self.tile),
            "seconds": f"{self.seconds:,.1f}",
            "busy": f"{self.busy:.1%}",
            "of gemm's rate": f"{self.of_gemm:.1%}" if self.of_gemm else "",
            "survey and expansion": f"{self.following / self.seconds:.2%}",
            "memory, GiB": f"{self.memory / GIB:.1f}",
            "busiest link": f"{self.link_share:.0%}",
        }


def simulate(cli, work, agents, n, tile, gbps, thorough=True):
    options = ["--agents", agents, "--cores", CORES, "--network-gbps", gbps] + ["--thorough"] * thorough
    found = predict(cli, work.arrays(n, tile), work.step, *options)
    assert found["complete"] and (found["method"] == "simulated" or not thorough), found["caveats"]
    most = found["kernels"][0]
    attainable = agents * CORES * most["gflops"] * 1e9 * found["seconds"]
    return Run(
        work,
        agents,
        "simulated" + (f", {gbps:g} Gb/s" if gbps != GBPS else ""),
        n,
        tile,
        found["seconds"],
        busy=found["efficiency"],
        of_gemm=work.flops_per_cube * n**3 / attainable if most["name"] == "gemm" else None,
        following=found["survey_seconds"] + found["expansion_seconds"],
        memory=found["memory_with_copies"],
        link_share=found["busiest_link"]["busy"],
    )


def extrapolate(cli, work, agents, models, gib, gbps):
    """From two scale models, as the simulator's README explains. Also gives the lines of those."""
    n = work.order(agents * gib * GIB)
    tile = default_tile(cli, n)
    small, large = (simulate(cli, work, count, work.order(count * gib * GIB), tile, gbps) for count in models)
    bound = simulate(cli, work, agents, n, tile, gbps, thorough=False)
    further = math.log(agents / large.agents) / math.log(large.agents / small.agents)
    stretch = 1 + max(small.busy / large.busy - 1, 0) * further
    kernel_seconds = bound.busy * bound.seconds
    seconds = kernel_seconds / large.busy * stretch + bound.following
    busy = kernel_seconds / seconds
    yield from (small, large)
    yield replace(
        bound,
        method=f"extrapolated from {small.agents} and {large.agents}",
        seconds=seconds,
        busy=busy,
        of_gemm=large.of_gemm and large.of_gemm * busy / large.busy,
        link_share=large.link_share,
    )


def scaling_table(lines, gib, gbps):
    from harness import Cli

    with tempfile.TemporaryDirectory(prefix="tileyard-simulate-") as home:
        cli = Cli(home, home)
        for line in lines:
            name, count, *order = line.split(":")
            agents, _, models = count.partition("~")
            work = WORKS[name]
            if models:
                runs = extrapolate(cli, work, int(agents), map(int, models.split(",")), gib, gbps)
            else:
                n = int(order[0]) if order else work.order(int(agents) * gib * GIB)
                runs = [simulate(cli, work, int(agents), n, default_tile(cli, n), gbps)]
            yield from (run.cells() for run in runs)


def check_table(n=12288, tile=256, agents=16, cores=4):
    """Real agents on this host, whose BLAS sleeps, against the prediction for links as fast as memory."""
    from clusters import cluster_of, plugin

    os.environ["LD_PRELOAD"] = str(plugin("tests/bench/plugins/sleeping_blas.c"))
    with cluster_of("any", "--agents", agents, "--cores", cores, "--memory", "1G", "--no-journal") as cluster:
        for work in (WORKS[name] for name in ("Cholesky", "partial LU", "tournament LU", "QR")):
            cluster.run([], {"A": {"keep": "A"}}, **work.arrays(n, tile))
            arrays = dict(A=dict(use="A"))
            options = ["--agents", agents, "--cores", cores, "--network-gbps", 10_000, "--thorough"]
            predicted = predict(cluster.cli, arrays, work.step, *options)
            flow = write_flow(cluster.cli, arrays, f"F = {work.step}")
            real = cluster.cli.json("submit", flow, timeout=600)["seconds"]
            yield {
                "work": work.name,
                "real, s": f"{real:.2f}",
                "simulated, s": f"{predicted['seconds']:.2f}",
                "error": f"{predicted['seconds'] / real - 1:+.1%}",
                "busy, simulated": f"{predicted['efficiency']:.0%}",
            }


def main():
    parser = argparse.ArgumentParser(prog="./dev simulate", description=__doc__)
    parser.add_argument(
        "lines",
        nargs="*",
        default=USUAL_LINES,
        metavar="WORK:AGENTS[~SMALL,LARGE][:ORDER]",
        help=f"WORK is one of {', '.join(WORKS)}; with ~, it is extrapolated from those numbers of agents",
    )
    parser.add_argument("--gib", type=float, default=16, help="of matrix for each agent (16)")
    parser.add_argument("--gbps", type=float, default=GBPS, help=f"of each link ({GBPS})")
    parser.add_argument("--check", action="store_true", help="compare with 16 real agents instead")
    parser.add_argument("--no-build", action="store_true", help="use the programs that are in out/bin/")
    arguments = parser.parse_args()
    if arguments.gib < 0.001 or any(line.split(":")[0] not in WORKS for line in arguments.lines):
        parser.error("--gib must be at least 0.001, and each line must start with a known work")
    if not arguments.no_build:
        subprocess.run([ROOT / "tools/build.sh"], cwd=ROOT, check=True)
    # The harness of the system tests needs the stubs.
    subprocess.run([ROOT / "tools/stubs.sh"], cwd=ROOT, check=True)
    sys.path += [str(ROOT / "tests/system"), str(ROOT / "client/python")]

    rows = check_table() if arguments.check else scaling_table(arguments.lines, arguments.gib, arguments.gbps)
    for number, row in enumerate(rows):
        for line in ([row, ["---"] * len(row)] if number == 0 else []) + [row.values()]:
            print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
