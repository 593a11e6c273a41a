#!/usr/bin/env bash
# Runs the system tests for `bazel test`, on the programs that Bazel has built. The arguments go to pytest.
set -euo pipefail

TILEYARD_BIN=$(dirname "$(realpath bin/tileyard)")
export TILEYARD_BIN
exec "$(dirname "$(realpath "$0")")/../../dev" exec pytest -q -n auto --junitxml="$XML_OUTPUT_FILE" "$@"
