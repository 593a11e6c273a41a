"""Runs pytest on the system tests, and counts them."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from tally import Tally


def run_system_tests(arguments: Sequence[str], variables: Mapping[str, str]) -> Tally:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        command = ["pytest", "-q", f"--junitxml={report}", *arguments]
        code = subprocess.run(command, env={**os.environ, **variables}).returncode
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    outcomes = [{child.tag for child in case} & {"failure", "error", "skipped"} for case in cases]
    failed = sum(1 for outcome in outcomes if outcome - {"skipped"})
    return Tally(outcomes.count(set()), max(failed, 1) if code != 0 else failed)
