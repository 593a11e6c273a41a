"""./dev test [PATH...] [PYTEST OPTION...]: the unit tests, then the system tests."""

import subprocess
import sys
from pathlib import Path

from system_tests import run_system_tests
from tally import Tally
from unit_tests import run_unit_tests


def main(arguments: list[str]) -> int:
    unit = [argument for argument in arguments if argument.startswith("tests/unit")]
    system = [argument for argument in arguments if argument not in unit]
    tally = Tally()
    if unit or not arguments:
        tally += run_unit_tests([f"//{Path(folder)}/..." for folder in unit or ["tests/unit"]], [], {})
    if system or not arguments:
        built = subprocess.run(["tools/build.sh"]).returncode == 0
        tally += run_system_tests(system or ["-n", "auto"], {}) if built else Tally(failed=1)
    print(tally)
    return tally.exit_code()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
