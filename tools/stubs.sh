#!/usr/bin/env bash
# Generates the Python stubs of tileyard.v1 into client/python/tileyard/v1/, unless they are up to date.
set -euo pipefail

stubs=client/python/tileyard/v1
mkdir -p "$stubs"
exec {lock}<"$stubs"
flock "$lock"
if [[ -e $stubs/__init__.py && -z $(find proto/tileyard/v1 pixi.toml -newer "$stubs/__init__.py") ]]; then
  exit 0
fi
python -m grpc_tools.protoc --proto_path=proto --{python,pyi,grpc_python}_out=client/python proto/tileyard/v1/*.proto
touch "$stubs/__init__.py"
