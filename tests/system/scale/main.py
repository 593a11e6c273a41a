"""Runs many real agents in network namespaces, and many more simulated ones on the real daemon.

Prints a table of each, as in README.md here. Exits with 1 if a run fails or gives a wrong result;
a missed target is only reported.
"""

import argparse
import contextlib
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
DELAY_MS = 1
TARGET_MS = 100


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev scale", description=__doc__)
    counts = dict(type=int, nargs="+", default=[], metavar="N")
    parser.add_argument("--real", **counts, help="numbers of real agents; the last also runs with a delay")
    parser.add_argument("--simulated", **counts, help="numbers of simulated agents")
    parser.add_argument("--no-build", action="store_true", help="use the programs that are in out/bin/")
    parser.epilog = "With neither, it runs --real 2 8 32 --simulated 32 1024."
    arguments = parser.parse_args()
    if not arguments.real and not arguments.simulated:
        arguments.real, arguments.simulated = [2, 8, 32], [32, 1024]
    if not all(2 <= count <= 250 for count in arguments.real):
        parser.error("--real takes numbers from 2 to 250")
    if not all(count >= 1 for count in arguments.simulated):
        parser.error("--simulated takes numbers from 1")
    return arguments


def print_table(rows, runs):
    """A column for each run. `rows` gives each row's title a function from a run to its cell."""
    lines = [[title, *map(cell, runs)] for title, cell in rows.items()]
    lines.insert(1, ["---"] * len(lines[0]))
    print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)


def cell(text):
    return lambda run: text.format(**run)


def spread(key):
    return lambda run: f"{statistics.median(run[key]):.1f} ({max(run[key]):.1f})"


def install(packages):
    if packages:
        print(f"Installing Debian's {' and '.join(packages)}.", file=sys.stderr)
        quiet = dict(env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, stdout=sys.stderr, check=True)
        subprocess.run(["apt-get", "-qq", "update"], **quiet)
        subprocess.run(["apt-get", "-qq", "install", "-y", "--no-install-recommends", *packages], **quiet)


def run_real(counts, folder):
    from harness.namespaces import missing_for_namespaces
    from scale.real_agents import measure
    from scale.switch import Switch, missing_for_delay

    if os.geteuid() == 0:
        install(missing_for_delay() + ([] if shutil.which("ip") else ["iproute2"]))
    if missing := missing_for_namespaces():
        sys.exit(f"Real agents cannot run, because {missing}. --simulated 1024 needs no namespaces.")
    with contextlib.closing(Switch(max(counts), folder)) as switch:
        runs = [measure(switch, n, folder / f"real{i}") | {"delay": ""} for i, n in enumerate(counts)]
        switch.delay(DELAY_MS)
        runs.append(measure(switch, counts[-1], folder / "delayed") | {"delay": f", {DELAY_MS} ms a link"})
    assert len({run["digest"] for run in runs}) == 1, "the results' bits depend on the number of agents"
    rows = {
        "real agents": cell("{agents}{delay}"),
        "shortest round trip between two, ms": cell("{round_trip_ms:.2f}"),
        "start-up, s": cell("{start_seconds:.2f}"),
        "connections of an agent": cell("{connections}"),
        "its threads": cell("{threads}"),
        "its memory when ready, MiB": cell("{ready_mib:.1f}"),
        "its memory after the jobs, MiB": cell("{worked_mib:.1f}"),
        "the daemon's memory, MiB": cell("{daemon_mib:.1f}"),
        "Cholesky 2000 at tile 128, s": cell("{cholesky_seconds:.2f}"),
        "CPU spent on delaying its packets, s": cell("{delayers_seconds:.2f}"),
    }
    print_table(rows, runs)


def run_simulated(counts, folder):
    from scale.simulated_agents import measure

    def verdict(run):
        slowest = max(statistics.median(run[key]) for key in ("alone_ms", "beside_ms"))
        return "met" if slowest <= TARGET_MS else "missed"

    rows = {
        "simulated agents": cell("{agents}"),
        "a submission reaches all, ms: median (worst)": spread("alone_ms"),
        "the same beside a running job": spread("beside_ms"),
        f"both medians within {TARGET_MS} ms": verdict,
        "CPU of the daemon for a submission, ms": spread("daemon_ms"),
        "CPU of all the simulated agents for it, ms": spread("own_ms"),
        "a real agent's survey, which comes on top, ms": cell("{survey_ms:.0f}"),
        "from the first connection to ready, s": cell("{start_seconds:.2f}"),
        "the daemon's CPU when idle, % of a core": cell("{idle_percent:.1f}"),
        "its CPU during a job": cell("{busy_percent:.1f}"),
        "its memory, MiB": cell("{daemon_mib:.0f}"),
        "its descriptors": cell("{descriptors}"),
    }
    print_table(rows, [measure(n, folder / f"simulated{i}") for i, n in enumerate(counts)])


def main():
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not arguments.no_build:
        subprocess.run(["tools/build.sh"], cwd=ROOT, stdout=sys.stderr, check=True)
    subprocess.run(["tools/stubs.sh"], cwd=ROOT, check=True)
    sys.path[:1] = [str(ROOT / "tests/system"), str(ROOT / "client/python")]
    folder = Path(tempfile.mkdtemp(prefix="tileyard-scale-"))
    try:
        if arguments.real:
            run_real(arguments.real, folder)
        if arguments.simulated:
            run_simulated(arguments.simulated, folder)
    except Exception as error:
        error.add_note(f"The clusters' logs are in {folder}.")
        raise
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
