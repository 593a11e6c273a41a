#!/usr/bin/env bash
# Builds the three programs into out/bin/, and the FFT plugin into out/lib/.
set -euo pipefail

bazel build "$@" //:programs

# A rename, so that a program that is running or starting never sees half a file.
for built in bazel-bin/{bin,lib}/*; do
  installed=out/${built#bazel-bin/}
  if ! cmp -s "$built" "$installed"; then
    install -D -m 755 "$built" "$installed.$$"
    mv -f "$installed.$$" "$installed"
  fi
done
