"""The Python packages that users have beside Tileyard. pip fetches them once, for ~/.cache/tileyard."""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PACKAGES = [
    "array-api-strict==2.6.1",
    "dask[array]==2026.8.*",
    "numexpr==2.14.2",
    "scikit-learn==1.9.1",
    "zarr==3.1.6",
]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tileyard"


def neighbours_folder():
    """It has a NumPy and a SciPy of its own, so it belongs at the end of the path."""
    folder = (
        _CACHE / f"neighbours-{hashlib.sha256(' '.join([*PACKAGES, sys.version]).encode()).hexdigest()[:12]}"
    )
    _CACHE.mkdir(parents=True, exist_ok=True)
    with (_CACHE / "neighbours.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=_CACHE) as work:
                subprocess.run([sys.executable, "-m", "venv", f"{work}/venv"], check=True)
                install = [
                    "install",
                    "--quiet",
                    "--no-compile",
                    "--only-binary=:all:",
                    "--target",
                    f"{work}/all",
                ]
                subprocess.run([f"{work}/venv/bin/pip", *install, *PACKAGES], check=True)
                Path(work, "all").rename(folder)
    return folder


def use_neighbours():
    sys.path.append(str(neighbours_folder()))
