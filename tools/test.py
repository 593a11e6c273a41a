"""./dev test [PATH...] [PYTEST OPTION...]: the unit tests, then the system tests."""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from unit_tests import Tally, run_unit_tests


def run_system_tests(arguments: list[str]) -> Tally:
    if subprocess.run(["tools/build.sh"]).returncode != 0:
        return Tally(failed=1)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        code = subprocess.run(["pytest", "-q", f"--junitxml={report}", *arguments]).returncode
        cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    outcomes = [{child.tag for child in case} & {"failure", "error", "skipped"} for case in cases]
    failed = sum(1 for outcome in outcomes if outcome - {"skipped"})
    return Tally(outcomes.count(set()), max(failed, 1) if code != 0 else failed)


def main(arguments: list[str]) -> int:
    unit = [argument for argument in arguments if argument.startswith("tests/unit")]
    system = [argument for argument in arguments if argument not in unit]
    tally = Tally()
    if unit or not arguments:
        tally += run_unit_tests([f"//{Path(folder)}/..." for folder in unit or ["tests/unit"]])
    if system or not arguments:
        tally += run_system_tests(system)
    print(tally)
    return tally.exit_code()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
