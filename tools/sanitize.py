"""./dev sanitize [asan|tsan]: the unit tests under the sanitizers."""

import sys

from unit_tests import Tally, run_unit_tests

# By their configuration in .bazelrc. `asan` includes the undefined-behaviour sanitizer.
SUITES = {"asan": "//tests/unit/...", "tsan": "//tests/unit/agent/..."}


def main(names: list[str]) -> int:
    if not set(names) <= set(SUITES):
        print(__doc__, file=sys.stderr)
        return 2
    tally = Tally()
    for name in names or SUITES:
        # With this prefix Bazel makes no links, so bazel-bin stays the optimised build.
        tally += run_unit_tests([SUITES[name]], [f"--config={name}", "--symlink_prefix=/"])
    print(tally)
    return tally.exit_code()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
