"""Running the `tileyard` program."""

import contextlib
import json
import subprocess

from tileyard._errors import ClusterError, DataLostError, DiskError, InputError, TileyardError
from tileyard._launching.programs import NOT_FOUND, find_cli


def cli_command(*words: str) -> list[str]:
    program = find_cli()
    if program is None:
        raise ClusterError(NOT_FOUND)
    return [program, *words]


def cli_failure(exit_code: int, stderr: str, stdout: str = "") -> TileyardError:
    """The exception for a failed command. With --json, `stdout` has the reason."""
    lines = stderr.strip().splitlines() or [f"the tileyard program exited with {exit_code}"]
    kind = {2: InputError, 3: ClusterError}.get(exit_code, TileyardError)
    with contextlib.suppress(ValueError, KeyError):
        kind = {"data_lost": DataLostError, "disk_failed": DiskError}[json.loads(stdout)["error"]["reason"]]
    return kind(lines[-1].removeprefix("tileyard: "))


def run_cli(*words: str) -> str:
    """Runs a command, and returns what it printed."""
    done = subprocess.run(
        cli_command(*words), stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode != 0:
        raise cli_failure(done.returncode, done.stderr, done.stdout)
    return done.stdout
