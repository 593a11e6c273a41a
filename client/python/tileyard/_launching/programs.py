"""Where the `tileyard` program is. The console script needs this, so it imports nothing slow."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
NOT_FOUND = "the tileyard programs were not found: install the wheel, or set TILEYARD_BIN to their folder"


def find_cli() -> str | None:
    """The path of the program, which finds the daemon and the agent beside itself."""
    folders = [f"{_PACKAGE}/bin", os.environ.get("TILEYARD_BIN", ""), f"{_PACKAGE}/../../../out/bin"]
    for folder in filter(None, [*folders, *os.get_exec_path()]):
        # The console script has the same name, but no daemon beside it. Running it would loop forever.
        program = os.path.realpath(f"{folder}/tileyard")
        if os.access(program, os.X_OK) and os.access(f"{os.path.dirname(program)}/tileyard-daemon", os.X_OK):
            return program
    return None
