#!/usr/bin/env bash
# Solves a positive definite system on two local agents, with the commands that a user would type.
set -euo pipefail

tools/build.sh

TILEYARD_CLUSTER=$(mktemp -d)
export TILEYARD_CLUSTER
trap 'out/bin/tileyard down --discard >/dev/null 2>&1 || true; rm -rf "$TILEYARD_CLUSTER"' EXIT

tileyard() {
  printf '\n$ tileyard %s\n' "$*"
  out/bin/tileyard "$@"
}

tileyard up --agents 2
tileyard gen spd 6000 -o @A
tileyard gen random 6000 1 -o @b
tileyard solve @A @b --assume pos -o @x
tileyard down --discard
