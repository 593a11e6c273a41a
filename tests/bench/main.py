"""Measures Tileyard beside its peers on two cores. tests/bench/README.md has the method.

Prints a Markdown table, and writes every run to out/bench.json as soon as it ends. Exits with 1 if a run
fails or gives a wrong result; a missed target is only reported.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import competitors
from publish import publish
from rows import DOZEN, ROWS
from table import ROUNDS, judge, markdown

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    names = ", ".join(row.name for row in ROWS)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"rows, or the start of their names: {names}"
    )
    parser.add_argument(
        "--dozen", action="store_true", help="the rows of docs/performance.md, and any that are named"
    )
    parser.add_argument("--runs", type=int, help="how many runs to take the median of (default: 5)")
    parser.add_argument("--quick", action="store_true", help="one run at toy sizes, to try the harness")
    parser.add_argument("--no-build", action="store_true", help="measure out/bin/ as it is")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the runs there instead")
    parser.add_argument(
        "--publish",
        type=Path,
        nargs="*",
        metavar="FILE",
        help="put this run's rows in the documents; with FILEs, measure nothing and take their rows",
    )
    arguments = parser.parse_args()
    if arguments.publish and (arguments.names or arguments.dozen):
        parser.error(
            "--publish takes every row of its files, so choose none. To measure rows, give it no file"
        )
    if arguments.publish is not None and arguments.quick:
        parser.error("toy sizes are not published, so leave out --quick or --publish")
    if arguments.output is None:
        arguments.output = ROOT / "out" / ("bench-quick.json" if arguments.quick else "bench.json")
    for name in arguments.names:
        if not any(row.name.startswith(name) for row in ROWS):
            parser.error(f"no row is called {name}. Choose from {names}")
    if arguments.runs is None:
        arguments.runs = 1 if arguments.quick else ROUNDS
    if arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def chosen_rows(arguments):
    if not arguments.names and not arguments.dozen:
        return ROWS
    starts = tuple(arguments.names)
    return [row for row in ROWS if row.name.startswith(starts) or (arguments.dozen and row.name in DOZEN)]


def keep_to_two_cores():
    """Two physical cores, for this process and all that it starts."""
    cores = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else cpu, cpu)
    if len(cores) >= 2:
        os.sched_setaffinity(0, list(cores.values())[:2])


def run_rounds(wanted, once, rounds, runs, errors):
    """Each round runs everything once, so that a slow minute of the machine hits all alike.

    Every other round goes backwards, since a run may gain from the memory that the one before has just freed.
    Adds to `runs` and `errors`, and yields the number of whole rounds after each run and each round.
    """
    for number in range(1, rounds + 1):
        began = time.monotonic()
        for name, measure in list(wanted.items())[:: 1 if number % 2 else -1]:
            if name in errors or (name in once and runs[name]):
                continue
            start = time.monotonic()
            try:
                runs[name].append(measure())
            except Exception as error:  # The other rows are still worth having.
                errors[name] = f"{type(error).__name__}: {error}"
            outcome = errors.get(name, f"{time.monotonic() - start:.1f} s")
            print(f"[{number}/{rounds}] {name}: {outcome}", file=sys.stderr)
            yield number - 1
        print(f"Round {number} of {rounds} took {time.monotonic() - began:.0f} s.", file=sys.stderr)
        yield number


def save(report, path):
    """An interruption leaves the last report whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(path.name + ".new")
    draft.write_text(json.dumps(report, indent=2) + "\n")
    draft.replace(path)


def main():
    arguments = parse_arguments()
    if arguments.publish:
        publish(arguments.publish, ROOT)
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not arguments.no_build:
        subprocess.run(["tools/build.sh"], cwd=ROOT, stdout=sys.stderr, check=True)
    subprocess.run(["tools/stubs.sh"], cwd=ROOT, check=True)
    keep_to_two_cores()

    # The measurements use the harness of the system tests, which needs the stubs.
    sys.path += [str(ROOT / "tests/system"), str(ROOT / "client/python")]
    from measurements import ONCE, TOY_SIZES, Sizes, measurements

    sizes = TOY_SIZES if arguments.quick else Sizes()
    rows = chosen_rows(arguments)
    needed = set().union(*(row.needs for row in rows))
    wanted = {name: measure for name, measure in measurements(sizes).items() if name in needed}
    runs, errors = {name: [] for name in wanted}, {}
    machine = competitors.processor()
    about = {"version": 3, "machine": machine, "quick": arguments.quick, "sizes": vars(sizes)}
    status = 0
    try:
        for rounds in run_rounds(wanted, ONCE, arguments.runs, runs, errors):
            results = {"rounds": rounds, "rows": judge(rows, runs, errors), "runs": runs, "errors": errors}
            save(about | results, arguments.output)
    except KeyboardInterrupt:
        print("Interrupted. These are the rows so far.")
        status = 130

    print(f"Two cores of {machine}; medians of {arguments.runs}; 2 agents x 1 core unless stated.")
    if arguments.quick:
        print("These are toy sizes, not those in the table: the figures mean nothing.")
    print(f"\n{markdown(judge(rows, runs, errors))}")
    if arguments.publish is not None and status == 0:
        publish([arguments.output], ROOT)
    return 1 if errors else status


if __name__ == "__main__":
    sys.exit(main())
