"""The relocatable tree that the tarball, the wheel and an installation all hold."""

import os
import shutil
import subprocess
from pathlib import Path

import libraries
from project import ROOT

BIN = Path(os.environ.get("TILEYARD_BIN", ROOT / "out/bin")).resolve()
PROGRAMS = ["tileyard", "tileyard-daemon", "tileyard-agent"]
FFT_PLUGIN = "lib/libtileyard_fft.so"
COMPLETION = "share/bash-completion/completions/tileyard"

_FOLDERS = {
    "kernels/sdk/tileyard": "include/tileyard",
    "proto/tileyard/v1": "proto/tileyard/v1",
    "deploy": "deploy",
    "docs": "docs",
    "examples": "examples",
}
# Compiled into the programs.
_HEADERS_ONLY = ["cli11", "fast_float", "nlohmann_json"]


def copy_sources(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__", "BUILD", "*.so", ".*"))


def lay_out(tree: Path) -> None:
    """Makes `tree` from the programs and the plugin that have been built."""
    (tree / "bin").mkdir(parents=True)
    (tree / "lib").mkdir()
    programs = [libraries.copy_stripped(BIN / name, tree / "bin" / name) for name in PROGRAMS]
    plugin = libraries.copy_stripped(BIN.parent / FFT_PLUGIN, tree / FFT_PLUGIN)
    needed = libraries.closure([*programs, plugin])
    libraries.set_library_path(plugin, "$ORIGIN")
    for program in programs:
        libraries.set_library_path(program, "$ORIGIN/../lib")
    for name, source in needed.items():
        libraries.copy_library(source, tree / "lib" / name)
    libraries.copy_licences(list(needed.values()), _HEADERS_ONLY, tree / "licenses")
    # The GPL asks for the source of what links FFTW.
    copy_sources(ROOT / "kernels/fft", tree / "licenses/fftw/plugin-source")
    shutil.move(tree / "licenses/fftw/plugin-source/NOTICE", tree / "licenses/fftw")
    for source_folder, folder in _FOLDERS.items():
        copy_sources(ROOT / source_folder, tree / folder)
    for path in [ROOT / "LICENSE", *ROOT.glob("README.md")]:
        shutil.copy(path, tree)
    (tree / COMPLETION).parent.mkdir(parents=True)
    (tree / COMPLETION).write_bytes(subprocess.check_output([tree / "bin/tileyard", "completion"]))
    for path in [tree, *tree.rglob("*")]:
        path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
