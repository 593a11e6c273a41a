"""./dev package and ./dev install."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from archives import write_tarball, write_wheel
from installation import check_prefix, install
from project import ROOT, TARBALL, WHEEL
from tree import lay_out


def users_path(text: str) -> Path:
    """./dev has left the directory in which the user typed it."""
    return Path(os.environ.get("TILEYARD_DEV_CWD", "."), text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev")
    verbs = parser.add_subparsers(dest="verb", required=True)
    packing = verbs.add_parser("package", description="Makes a relocatable tarball and a wheel.")
    packing.add_argument("--output", type=users_path, default=ROOT / "out/dist", help="default: out/dist")
    packing.add_argument("--wheel-only", action="store_true", help="make no tarball")
    installing = verbs.add_parser("install", description="Installs in PREFIX/lib/tileyard, and links to it.")
    installing.add_argument("prefix", type=users_path, metavar="PREFIX", help="such as ~/.local")
    for verb in (packing, installing):
        verb.add_argument("--no-build", action="store_true", help="take out/bin/ as it is")
    return parser.parse_args()


def package(output: Path, wheel_only: bool) -> None:
    writers = {WHEEL: write_wheel} if wheel_only else {TARBALL: write_tarball, WHEEL: write_wheel}
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output, prefix=".") as folder, ThreadPoolExecutor() as threads:
        scratch = Path(folder)
        lay_out(scratch / "tree")
        jobs = {
            name: threads.submit(write, scratch / "tree", scratch / name) for name, write in writers.items()
        }
        for name, job in jobs.items():
            job.result()
            print((scratch / name).replace(output / name))


def main() -> int:
    arguments = parse_arguments()
    if arguments.verb == "install":
        check_prefix(arguments.prefix)
    if not arguments.no_build and subprocess.run(["tools/build.sh"], cwd=ROOT).returncode != 0:
        return 1
    try:
        if arguments.verb == "package":
            package(arguments.output, arguments.wheel_only)
        else:
            install(arguments.prefix)
            print(f"Installed. Put {arguments.prefix / 'bin'} in PATH.")
    except OSError as error:
        raise SystemExit(f"Cannot {arguments.verb}: {error}") from error
    return 0


if __name__ == "__main__":
    sys.exit(main())
