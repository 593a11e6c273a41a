"""./dev format [PATH...]: rewrites files as the linters want them."""

import sys

from sources import Sources, run_on


def main(paths: list[str]) -> int:
    sources = Sources(paths)
    results = [
        run_on(sources.c_family, "clang-format", "-i"),
        run_on(sources.bazel, "buildifier"),
        run_on(sources.python, "ruff", "check", "--quiet", "--select=I", "--fix"),
        run_on(sources.python, "ruff", "format", "--quiet"),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
