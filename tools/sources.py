"""The project's source files, by language."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

# Stand-ins for repositories of Bazel's own, which have to look as those do.
STUBS = "third_party/stubs/"


class Sources:
    """Those under `paths`, or all, that git tracks or would."""

    def __init__(self, paths: Sequence[str]) -> None:
        if missing := [path for path in paths if not Path(path).exists()]:
            raise SystemExit(f"There is no {missing[0]}. Paths start at the root of the repository.")
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
        names = subprocess.check_output(listing, text=True).split("\0")
        files = sorted({Path(name) for name in names if Path(name).is_file() and not name.startswith(STUBS)})
        self.c_family = [path for path in files if path.suffix in (".cc", ".c", ".h")]
        self.python = [path for path in files if path.suffix == ".py"]
        self.bazel = [path for path in files if path.suffix == ".bzl" or path.name in ("BUILD", "WORKSPACE")]


def run_on(files: Sequence[Path], *command: str) -> bool:
    """Whether the command succeeds. With no files, it is not run."""
    return not files or subprocess.run([*command, *files]).returncode == 0
