"""The `tileyard` command, as the wheel installs it."""

import os
import signal
import sys

from tileyard._launching.programs import NOT_FOUND, find_cli


def main() -> None:
    program = find_cli()
    if program is None:
        sys.exit(f"tileyard: {NOT_FOUND}")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
