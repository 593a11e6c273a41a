"""Installing under a prefix that other software shares."""

import os
import shutil
import tempfile
from pathlib import Path

from tree import COMPLETION, PROGRAMS, lay_out

# The tree keeps to a folder of its own, where no other program will pick up its libstdc++ or OpenSSL.
_HOME = "lib/tileyard"
_LINKS = {
    **{f"bin/{name}": f"bin/{name}" for name in PROGRAMS},
    "include/tileyard": "include/tileyard",
    "share/tileyard": ".",
    COMPLETION: COMPLETION,
}


def check_prefix(prefix: Path) -> None:
    """Exits if installing would replace anything but an earlier installation."""
    home = prefix / _HOME
    foreign = [
        prefix / name for name in _LINKS if (prefix / name).exists() and not (prefix / name).is_symlink()
    ]
    if home.exists() and not (home / "bin/tileyard").exists():
        foreign.append(home)
    if foreign:
        raise SystemExit(f"{foreign[0]} is in the way. Move it, or choose another prefix.")


def install(prefix: Path) -> None:
    """Clusters that run from an earlier installation go on running."""
    home = prefix / _HOME
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        dir=home.parent, prefix=".tileyard-", ignore_cleanup_errors=True
    ) as scratch:
        lay_out(Path(scratch) / "new")
        if home.exists():
            shutil.move(home, Path(scratch) / "old")
        shutil.move(Path(scratch) / "new", home)
    for name, target in _LINKS.items():
        link = prefix / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath((home / target).resolve(), link.parent.resolve()))
