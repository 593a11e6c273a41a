"""The `tileyard` command, as the wheel installs it."""

import os
import signal
import sys

from tileyard.errors import TileyardError
from tileyard.programs import find_cli


def main() -> None:
    try:
        program = find_cli()
    except TileyardError as error:
        sys.exit(f"tileyard: {error}")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
