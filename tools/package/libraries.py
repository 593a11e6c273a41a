"""The libraries of the build environment that the programs need, and their licences."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PREFIX = Path(sys.prefix).resolve()
# A library comes from the first of these that has it. pixi.toml says why.
_PREFIXES = [PREFIX.with_name("without-icu"), PREFIX]

# Opened by name at run time, so no program's header lists them.
_OPENED = ["libhdf5.so", "libfabric.so.1", "libibverbs/lib*-rdmav*.so"]
# These come from the host's C library.
_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv))\.so\.\d+")


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output(["patchelf", *arguments], text=True).strip()


def set_library_path(file: Path, path: str) -> None:
    """As an RPATH. A RUNPATH would yield to what a site's modules put in LD_LIBRARY_PATH."""
    patchelf("--force-rpath", "--set-rpath", path, file)


def closure(programs: list[Path]) -> dict[str, Path]:
    """Each library's file, by the name under which it is asked for."""
    found = {path.name: path for pattern in _OPENED for path in (PREFIX / "lib").glob(pattern)}
    unread = [*programs, *found.values()]
    for path in unread:
        for name in patchelf("--print-needed", path).split():
            if name in found or _GLIBC.fullmatch(name):
                continue
            copies = [prefix / "lib" / name for prefix in _PREFIXES if (prefix / "lib" / name).exists()]
            if not copies:
                raise SystemExit(f"{path} needs {name}, which the build environment does not have.")
            found[name] = copies[0]
            unread.append(found[name])
    return {name: path.resolve() for name, path in found.items()}


def copy_stripped(source: Path, target: Path) -> Path:
    """The names of functions stay, for backtraces and profiles."""
    subprocess.run(["x86_64-conda-linux-gnu-strip", "--strip-debug", "-o", target, source], check=True)
    target.chmod(0o755)
    return target


def copy_library(source: Path, target: Path) -> None:
    """The copy finds other libraries beside itself, and nothing in the build environment."""
    copy_stripped(source, target)
    target.write_bytes(_without_prefix(target.read_bytes(), os.fsencode(_prefix_of(source))))
    set_library_path(target, "$ORIGIN")


def _prefix_of(library: Path) -> Path:
    return next(prefix for prefix in _PREFIXES if library.is_relative_to(prefix))


def _without_prefix(library: bytes, prefix: bytes) -> bytes:
    """conda writes its own path into some libraries. libibverbs, for one, would find no driver elsewhere.

    It then looks for drivers beside itself, and for everything else where the host keeps it.
    """

    def shorten(found: re.Match[bytes]) -> bytes:
        text = found[0].replace(prefix + b"/lib/libibverbs/", b"").replace(prefix + b"/etc", b"/etc")
        return text.replace(prefix, b"/usr").ljust(len(found[0]), b"\0")

    return re.sub(re.escape(prefix) + b"[^\0]*", shorten, library)


def copy_licences(libraries: list[Path], headers_only: list[str], folder: Path) -> None:
    """A list of the packages that the files come from, and each one's licence texts."""
    wanted = set(libraries)
    lines = []
    folder.mkdir()
    records = [
        (record.name, prefix, record) for prefix in _PREFIXES for record in prefix.glob("conda-meta/*.json")
    ]
    for _, prefix, record in sorted(records):
        package = json.loads(record.read_bytes())
        if package["name"] not in headers_only and wanted.isdisjoint(
            prefix / name for name in package["files"]
        ):
            continue
        lines.append(f"{package['name']} {package['version']}: {package.get('license', 'see its texts')}\n")
        extracted = Path(package["extracted_package_dir"])
        if not extracted.is_dir():
            raise SystemExit(
                f"{extracted} is gone, and its licence texts with it: delete {prefix} and try again"
            )
        texts = extracted / "info/licenses"
        if texts.is_dir():
            shutil.copytree(texts, folder / package["name"])
        for name in package["files"]:
            if name.startswith("share/licenses/"):  # GCC's libraries install theirs
                (folder / package["name"]).mkdir(exist_ok=True)
                shutil.copy(prefix / name, folder / package["name"])
    (folder / "README").write_text(
        "The package holds these, as conda-forge builds them:\n\n" + "".join(lines)
    )
