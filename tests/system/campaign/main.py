"""./dev faults and ./dev soak, which README.md describes. They exit with 1 on a failure."""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]


def parse_arguments():
    parser = argparse.ArgumentParser(prog="./dev")
    commands = parser.add_subparsers(required=True)
    faults = commands.add_parser("faults", description="Breaks clusters at random, and checks their answers.")
    faults.add_argument("--rounds", type=int, default=200, help="how many (default: 200)")
    faults.add_argument("--seed", type=int, help="of the first round; the others count up (default: random)")
    faults.add_argument("--parallel", type=int, default=2, help="rounds at a time (default: 2)")
    faults.set_defaults(run=run_faults)
    soak = commands.add_parser("soak", description="Checks that memory, descriptors and disk stay flat.")
    soak.add_argument("--jobs", type=int, default=20_000, help="how many, from 16 clients (default: 20000)")
    soak.set_defaults(run=run_soak)
    for command in (faults, soak):
        command.add_argument("--no-build", action="store_true", help="use the programs that are in out/bin/")
    return parser.parse_args()


def attempt(title, action):
    print(f"begins {title}", flush=True)
    folder, start = Path(tempfile.mkdtemp(prefix="tileyard-campaign-")), time.monotonic()
    try:
        action(folder)
    except Exception:
        print(f"FAILED {title}\n{traceback.format_exc()}Its files are in {folder}.", flush=True)
        return False
    print(f"passed {title}, in {time.monotonic() - start:.1f} s", flush=True)
    shutil.rmtree(folder)
    return True


def run_faults(arguments):
    from campaign.rounds import NAP, Round
    from harness import compile_plugin
    from harness.namespaces import missing_for_namespaces

    if missing := missing_for_namespaces():
        print(f"No link will be cut and no disk filled, because {missing}.")
    first = random.randrange(10**6) if arguments.seed is None else arguments.seed
    rounds = [Round.draw(seed, not missing) for seed in range(first, first + arguments.rounds)]
    rounds.sort(key=lambda one: one.has("cut_link"))  # those that change the machine's network come last
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.parallel) as pool:
        plugin = compile_plugin([NAP], Path(scratch) / "nap.so")
        return list(pool.map(lambda one: attempt(one, lambda folder: one.play(folder, plugin)), rounds))


def run_soak(arguments):
    from campaign.soak import soak

    return [attempt("the soak", lambda folder: soak(folder, arguments.jobs))]


def main():
    arguments = parse_arguments()
    if not arguments.no_build:
        subprocess.run(["tools/build.sh"], cwd=ROOT, check=True)
    subprocess.run(["tools/stubs.sh"], cwd=ROOT, check=True)
    sys.path[:1] = [str(ROOT / "tests/system"), str(ROOT / "client/python")]
    outcomes = arguments.run(arguments)
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
