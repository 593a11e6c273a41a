"""./dev lint [PATH...]: every linter. All of them run, even after one has failed."""

import sys

from clang_tidy import run_clang_tidy
from sources import Sources, run_on

# These rules are about the move to Bazel's external rule sets, which a build with no download cannot load.
BUILDIFIER_WARNINGS = "--warnings=-native-sh-test," + ",".join(
    f"-native-cc-{rule}"
    for rule in ("binary", "library", "test", "import", "info", "common", "shared-library")
)


def run_mypy(sources: Sources) -> bool:
    typed = [path for path in sources.python if "tests" not in path.parts]
    return run_on(typed, "bash", "-c", 'tools/stubs.sh && mypy --no-error-summary "$@"', "mypy")


def main(paths: list[str]) -> int:
    sources = Sources(paths)
    results = {
        "clang-format": run_on(sources.c_family, "clang-format", "--dry-run", "--Werror"),
        "buildifier": run_on(sources.bazel, "buildifier", "--mode=check", "--lint=warn", BUILDIFIER_WARNINGS),
        "ruff format": run_on(sources.python, "ruff", "format", "--quiet", "--check"),
        "ruff check": run_on(sources.python, "ruff", "check", "--quiet"),
        "mypy": run_mypy(sources),
        "clang-tidy": run_clang_tidy(sources.c_family),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"Lint failed: {', '.join(failed)}. ./dev format mends formatting." if failed else "Lint is clean.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
