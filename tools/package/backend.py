"""The PEP 517 backend behind `pip install` of the repository. ./dev brings the compiler and the libraries."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

from project import NAME, ROOT, VERSION, WHEEL


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    # pip isolates a build through these, which would hide the packages of the Pythons that ./dev runs.
    isolation = ("PYTHONPATH", "PYTHONNOUSERSITE")
    environment = {name: value for name, value in os.environ.items() if name not in isolation}
    command = [str(ROOT / "dev"), "package", "--wheel-only", "--output", os.path.abspath(wheel_directory)]
    subprocess.run(command, env=environment, check=True)
    return WHEEL


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    files = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    with tarfile.open(Path(sdist_directory) / f"{NAME}.tar.gz", "w:gz") as archive:
        for name in filter(None, files):
            archive.add(ROOT / name, f"{NAME}/{name}")
        archive.addfile(*_package_info())
    return f"{NAME}.tar.gz"


def _package_info() -> tuple[tarfile.TarInfo, io.BytesIO]:
    text = f"Metadata-Version: 2.2\nName: tileyard\nVersion: {VERSION}\nDynamic: Requires-Dist\n".encode()
    entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
    entry.size = len(text)
    return entry, io.BytesIO(text)
