"""The tarball and the wheel."""

import base64
import hashlib
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

from project import NAME, ROOT, VERSION, WHEEL_TAG
from tree import copy_sources

_IN_WHEEL = ["bin", "lib", "include", "proto", "deploy", "licenses"]


def write_tarball(tree: Path, path: Path) -> None:
    def owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="root", gname="root", deep=False)

    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, NAME, filter=owned_by_root)


def _wheel_metadata() -> dict[str, str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        f"License-Expression: {project['license']} AND GPL-2.0-or-later",  # FFTW
        "License-File: LICENSE",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
    ]
    scripts = [f"{name} = {target}" for name, target in project["scripts"].items()]
    return {
        "METADATA": "\n".join([*fields, ""]),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: tileyard\nRoot-Is-Purelib: false\nTag: {WHEEL_TAG}\n",
        "entry_points.txt": "\n".join(["[console_scripts]", *scripts, ""]),
        "licenses/LICENSE": (ROOT / "LICENSE").read_text(),
    }


def write_wheel(tree: Path, path: Path) -> None:
    subprocess.run(["tools/stubs.sh"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(path, "w") as wheel:
        record = []

        def add(name: str, data: bytes, mode: int = 0o644) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100000 | mode) << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(data)}\n")

        python = Path(scratch) / "tileyard"
        copy_sources(ROOT / "client/python/tileyard", python)
        for base, folder in [(python, python), *((tree, tree / name) for name in _IN_WHEEL)]:
            for file in sorted(filter(Path.is_file, folder.rglob("*"))):
                add(f"tileyard/{file.relative_to(base)}", file.read_bytes(), file.stat().st_mode & 0o777)
        for name, text in _wheel_metadata().items():
            add(f"{NAME}.dist-info/{name}", text.encode())
        add(f"{NAME}.dist-info/RECORD", "".join([*record, f"{NAME}.dist-info/RECORD,,\n"]).encode())
