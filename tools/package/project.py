"""What the packages are called and say of themselves. Any Python that pip supports may import this."""

import platform
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def _version() -> str:
    found = re.search(r'kVersion = "([^"]+)"', (ROOT / "core/version.h").read_text())
    if found is None:
        raise SystemExit("core/version.h does not define kVersion.")
    return found[1]


VERSION = _version()
NAME = f"tileyard-{VERSION}"
TARBALL = f"{NAME}-linux-{platform.machine()}.tar.gz"
# The glibc is that of sysroot_linux-64 in pixi.toml.
WHEEL_TAG = f"py3-none-manylinux_2_28_{platform.machine()}"
WHEEL = f"{NAME}-{WHEEL_TAG}.whl"
