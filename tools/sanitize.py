"""./dev sanitize [asan|tsan] [PYTEST ARGUMENT...]: unit tests and system tests under the sanitizers.

With arguments for pytest it runs those system tests alone, in place of the usual ones.
"""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from system_tests import run_system_tests
from tally import Tally
from unit_tests import run_unit_tests


@dataclass(frozen=True)
class Sanitizer:
    config: str  # in .bazelrc
    flag: str  # for the tests' plugins, which hold the SDK's half of the runtime
    programs: list[str]
    unit_tests: str


SANITIZERS = {
    "asan": Sanitizer(
        "asan",
        "-fsanitize=address,undefined",
        ["tileyard", "tileyard-daemon", "tileyard-agent"],
        "//tests/unit/...",
    ),
    # The other programs' threads meet inside gRPC, whose prebuilt library hides that from TSan.
    "tsan": Sanitizer("tsan", "-fsanitize=thread", ["tileyard-agent"], "//tests/unit/agent/..."),
}


def options(reports: Path) -> dict[str, str]:
    """Reports go to files, since a cluster recovers from an agent's death and the test may pass."""
    log = f"log_path={reports}/report"
    return {
        # The prebuilt libraries are not instrumented.
        "ASAN_OPTIONS": f"{log}:detect_container_overflow=0:handle_abort=1",
        "LSAN_OPTIONS": f"suppressions={Path('tests/known_leaks.txt').resolve()}:print_suppressions=0",
        # An agent ends or replaces its process without waiting for its threads.
        "TSAN_OPTIONS": f"{log}:ignore_noninstrumented_modules=1:report_thread_leaks=0",
        # UBSan writes only to stderr. ASan then reports the abort.
        "UBSAN_OPTIONS": f"{log}:print_stacktrace=1:halt_on_error=1:abort_on_error=1",
    }


def install(sanitizer: Sanitizer, folder: Path) -> bool:
    """Fills `folder` as out/ is filled, but with the instrumented programs."""
    build = [
        "bazel",
        "build",
        f"--config={sanitizer.config}",
        *(f"//:bin/{name}" for name in sanitizer.programs),
    ]
    if subprocess.run(build).returncode != 0:
        return False
    for part in ("bin", "lib"):
        shutil.copytree(Path("out", part), folder / part)
    for name in sanitizer.programs:
        shutil.copyfile(Path("bazel-bin/bin", name), folder / "bin" / name)
    return True


def run(sanitizer: Sanitizer, arguments: list[str]) -> Tally:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not install(sanitizer, folder):
            return Tally(failed=1)
        tally = Tally()
        if not arguments:
            tally += run_unit_tests([sanitizer.unit_tests], [f"--config={sanitizer.config}"], options(folder))
        variables = options(folder) | {
            "TILEYARD_BIN": f"{folder}/bin",
            "TILEYARD_PLUGIN_FLAG": sanitizer.flag,
        }
        tally += run_system_tests(arguments or ["-n", "auto", "@tests/system/sanitized.txt"], variables)
        for report in sorted(folder.glob("report.*")):
            print(report.read_text(errors="replace"))
            tally += Tally(failed=1)
    return tally


def main(arguments: list[str]) -> int:
    if arguments and arguments[0] not in SANITIZERS:
        print(__doc__, file=sys.stderr)
        return 2
    if subprocess.run(["tools/build.sh"]).returncode != 0:
        return 1
    tally = sum((run(SANITIZERS[name], arguments[1:]) for name in arguments[:1] or SANITIZERS), Tally())
    print(tally)
    return tally.exit_code()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
