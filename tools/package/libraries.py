"""The libraries of the build environment that the programs need, and their licences."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

PREFIX = Path(os.environ["CONDA_PREFIX"]).resolve()

# Opened by name at run time, so no program's header lists them.
_OPENED = ["libhdf5.so", "libibverbs/lib*-rdmav*.so"]
# These come from the host's C library.
_GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv))\.so\.\d+")


def patchelf(*arguments: str | Path) -> str:
    return subprocess.check_output(["patchelf", *arguments], text=True).strip()


def closure(programs: list[Path]) -> dict[str, Path]:
    """Each library's file, by the name under which it is asked for."""
    found = {path.name: path for pattern in _OPENED for path in (PREFIX / "lib").glob(pattern)}
    unread = [*programs, *found.values()]
    for path in unread:
        for name in patchelf("--print-needed", path).split():
            if name in found or _GLIBC.fullmatch(name):
                continue
            found[name] = PREFIX / "lib" / name
            if not found[name].exists():
                raise SystemExit(f"{path} needs {name}, which the build environment does not have.")
            unread.append(found[name])
    return {name: path.resolve() for name, path in found.items()}


def copy_library(source: Path, target: Path) -> None:
    """The copy finds other libraries beside itself, and nothing in the build environment."""
    target.write_bytes(_without_prefix(source.read_bytes()))
    target.chmod(0o755)
    if patchelf("--print-rpath", target) not in ("$ORIGIN", "$ORIGIN/."):
        patchelf("--set-rpath", "$ORIGIN", target)


def _without_prefix(library: bytes) -> bytes:
    """conda writes its own path into some libraries. libibverbs, for one, would find no driver elsewhere.

    It then looks for drivers beside itself, and for everything else where the host keeps it.
    """

    def shorten(found: re.Match[bytes]) -> bytes:
        text = found[0].replace(prefix + b"/lib/libibverbs/", b"").replace(prefix + b"/etc", b"/etc")
        return text.replace(prefix, b"/usr").ljust(len(found[0]), b"\0")

    prefix = os.fsencode(PREFIX)
    return re.sub(re.escape(prefix) + b"[^\0]*", shorten, library)


def copy_licences(libraries: list[Path], headers_only: list[str], folder: Path) -> None:
    """A list of the packages that the files come from, and each one's licence texts."""
    wanted = {str(path.relative_to(PREFIX)) for path in libraries}
    lines = []
    folder.mkdir()
    for record in sorted((PREFIX / "conda-meta").glob("*.json")):
        package = json.loads(record.read_bytes())
        if package["name"] not in headers_only and wanted.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package.get('license', 'see its texts')}\n")
        extracted = Path(package["extracted_package_dir"])
        if not extracted.is_dir():
            raise SystemExit(
                f"{extracted} is gone, and its licence texts with it: delete {PREFIX} and try again"
            )
        texts = extracted / "info/licenses"
        if texts.is_dir():
            shutil.copytree(texts, folder / package["name"])
        for name in package["files"]:
            if name.startswith("share/licenses/"):  # GCC's libraries install theirs
                (folder / package["name"]).mkdir(exist_ok=True)
                shutil.copy(PREFIX / name, folder / package["name"])
    (folder / "README").write_text(
        "The package holds these, as conda-forge builds them:\n\n" + "".join(lines)
    )
