"""Running the CLI, and watching processes."""

import contextlib
import json
import os
import shlex
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("TILEYARD_BIN", ROOT / "out" / "bin"))


def wait_until(predicate, timeout=30):
    """Returns the predicate's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {predicate}"
        time.sleep(0.02)
    return value


def is_running(pid):
    """A zombie does not count: in a container, nothing may ever reap it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def processes_naming(text):
    """The ids of those whose command line holds the text."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.fsencode(text) in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
    return found


class Cli:
    """Runs `tileyard` in `cwd`, with a home of its own, so that it never finds the developer's cluster."""

    program = str(BIN / "tileyard")

    def __init__(self, cwd, home, **variables):
        self.cwd = Path(cwd)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("TILEYARD_", "XDG_", "SLURM_"))}
        self.env.update(HOME=str(home), XDG_RUNTIME_DIR=str(home), TMPDIR=str(home), **variables)
        self._started = []

    def start(self, *args, env=None, cwd=None, **options):
        """Returns the Popen at once. close() ends it if it is still there."""
        pipes = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        process = subprocess.Popen(
            [self.program, *map(str, args)],
            cwd=cwd or self.cwd,
            env=self.env | {name: str(value) for name, value in (env or {}).items()},
            **(pipes | options),
        )
        self._started.append(process)
        return process

    def __call__(self, *args, check=True, exit=0, timeout=120, input=None, **options):
        """Runs to the end and, unless `check` is false, asserts that the exit code is `exit`."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*args, **options)
        try:
            stdout, stderr = process.communicate(input, timeout)
        finally:
            process.kill()
            process.wait()
        if check or exit != 0:
            assert process.returncode == exit, (
                f"{shlex.join(process.args)} exited with {process.returncode}, not {exit}:\n{stdout}{stderr}"
            )
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def json(self, *args, **options):
        return json.loads(self(*args, "--json", **options).stdout)

    def close(self):
        while self._started:
            with self._started.pop() as process:
                process.kill()
