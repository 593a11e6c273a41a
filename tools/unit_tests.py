"""Builds Catch2 binaries with Bazel, runs them, and counts their test cases."""

import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlparse

from tally import Tally

TIMEOUT_SECONDS = 600


def _count(output: str) -> Tally:
    if clean := re.search(r"^All tests passed \(\d+ assertions? in (\d+) test case", output, re.MULTILINE):
        return Tally(int(clean[1]))
    summary = re.search(r"^test cases:.*", output, re.MULTILINE)
    counts = {word: int(n) for n, word in re.findall(r"(\d+) (passed|failed)", summary[0] if summary else "")}
    return Tally(**counts)


def _run(binary: Path, variables: Mapping[str, str]) -> Tally:
    with subprocess.Popen(
        [binary, "--colour-mode", "none"],
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        try:
            output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGABRT)  # Catch2 then names the test that hung.
            output = process.communicate()[0] + f"\nStopped after {TIMEOUT_SECONDS} s.\n"
    tally = _count(output)
    if process.returncode != 0:
        # A crash or a sanitizer's report fails the binary, even if no assertion did.
        tally = Tally(tally.passed, max(tally.failed, 1))
        print(output)
    print(f"{str(binary).rpartition('/bin/')[2]}: {tally.passed} ok, {tally.failed} failing", flush=True)
    return tally


def run_unit_tests(patterns: Sequence[str], flags: Sequence[str], variables: Mapping[str, str]) -> Tally:
    """A build that fails counts as one failure."""
    with tempfile.NamedTemporaryFile("r") as log:
        build = [
            "bazel",
            "build",
            "--keep_going",
            "--build_tests_only",
            f"--build_event_json_file={log.name}",
        ]
        if subprocess.run([*build, *flags, *patterns]).returncode != 0:
            return Tally(failed=1)
        events = [json.loads(line) for line in Path(log.name).read_text().splitlines()]
    outputs = [file for event in events for file in event.get("completed", {}).get("importantOutput", [])]
    binaries = [Path(unquote(urlparse(file["uri"]).path)) for file in outputs]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return sum(pool.map(lambda binary: _run(binary, variables), binaries), Tally())
