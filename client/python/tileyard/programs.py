"""Where the `tileyard` program is, and running it."""

import os
import shutil
import subprocess
from pathlib import Path

from tileyard.errors import ClusterError, InputError, TileyardError

_PACKAGE = Path(__file__).resolve().parent


def find_cli() -> Path:
    """The program finds the daemon and the agent beside itself."""
    folders = [_PACKAGE / "bin", os.environ.get("TILEYARD_BIN"), _PACKAGE / "../../../out/bin"]
    for folder in [*filter(None, folders), *os.get_exec_path()]:
        # Asking for the daemon passes over the console script, which would only call this again.
        if shutil.which("tileyard-daemon", path=folder) and shutil.which("tileyard", path=folder):
            return Path(folder, "tileyard").resolve()
    raise ClusterError(
        "the tileyard programs were not found: install the wheel, or set TILEYARD_BIN to their folder"
    )


def cli_failure(exit_code: int, stderr: str) -> TileyardError:
    lines = stderr.strip().splitlines() or [f"the tileyard program exited with {exit_code}"]
    kind = {2: InputError, 3: ClusterError}.get(exit_code, TileyardError)
    return kind(lines[-1].removeprefix("tileyard: "))


def run_cli(*words: str | os.PathLike[str]) -> str:
    """Returns what it printed."""
    done = subprocess.run(
        [find_cli(), *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        raise cli_failure(done.returncode, done.stderr)
    return done.stdout
