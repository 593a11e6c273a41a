#!/usr/bin/env bash
# Builds the three programs into out/bin/, and the FFT plugin into out/lib/.
set -euo pipefail

programs=(client/cli:tileyard daemon:tileyard-daemon agent:tileyard-agent kernels/fft:libtileyard_fft.so)
bazel build "$@" "${programs[@]/#///}"

# A rename, so that a program that is running or starting never sees half a file.
mkdir -p out/bin out/lib
for program in "${programs[@]}"; do
  built=bazel-bin/${program/://}
  installed=out/bin/${program#*:}
  [[ $program != *.so ]] || installed=out/lib/${program#*:}
  if ! cmp -s "$built" "$installed"; then
    install -m 755 "$built" "$installed.$$"
    mv -f "$installed.$$" "$installed"
  fi
done
