"""clang-tidy on many files, cheaply.

Nearly all its time goes into parsing the libraries' headers. So those are precompiled, and files that the
build compiles as one are checked as one. What has passed is not looked at again until it, a header of ours
that it includes, or the settings change.
"""

import collections
import functools
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PASSED = Path.home() / ".cache" / "tileyard" / "clang-tidy"
SETTINGS = [Path(".clang-tidy"), Path("pixi.toml"), Path(__file__)]
GENERATED = [Path("bazel-bin/proto"), Path("bazel-bin")]
INCLUDE_PATH = [Path(), Path("kernels/sdk"), *GENERATED]

# What is precompiled for a file that includes, directly or not, a header whose name starts with the key.
PRECOMPILED = {
    "": "algorithm atomic chrono complex condition_variable deque filesystem functional map memory "
    "mutex random ranges span sstream thread unordered_map variant vector",
    "absl/": "absl/container/flat_hash_map.h absl/status/statusor.h absl/strings/str_cat.h "
    "absl/strings/str_join.h absl/strings/str_split.h",
    "catch2/": "catch2/catch_test_macros.hpp catch2/generators/catch_generators.hpp "
    "catch2/matchers/catch_matchers_string.hpp",
    "google/protobuf/": "tileyard/v1/workflow.pb.h",
    "grpcpp/": "grpcpp/grpcpp.h tileyard/v1/tileyard.grpc.pb.h",
}
# Precompiling costs about as much as it saves on this many files.
FEWEST_FILES_TO_PRECOMPILE = 3


@functools.cache
def _direct_includes(path: Path) -> tuple[list[Path], list[str]]:
    """The files of ours, and the names of the others."""
    ours, others = [], []
    for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.MULTILINE):
        if found := [folder / name for folder in (path.parent, *INCLUDE_PATH) if (folder / name).is_file()]:
            ours.append(found[0])
        else:
            others.append(name)
    return ours, others


class Unit:
    """Source files that are compiled as one, with all that they include."""

    def __init__(self, sources: Sequence[Path]) -> None:
        self.text = "".join(
            f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in sources
        )
        self.files = list(sources)
        foreign: set[str] = set()
        for file in self.files:
            ours, others = _direct_includes(file)
            self.files += [header for header in dict.fromkeys(ours) if header not in self.files]
            foreign.update(others)
        self.libraries = tuple(key for key in PRECOMPILED if any(name.startswith(key) for name in foreign))
        digest = hashlib.sha256(self.text.encode())
        for file in (*SETTINGS, *self.files):
            digest.update(file.read_bytes())
        self.receipt = PASSED / digest.hexdigest()


def _compiler_flags() -> list[str]:
    prefix = os.environ["CONDA_PREFIX"]
    defines = subprocess.check_output(["pkg-config", "--cflags-only-other", "spdlog", "grpc++"], text=True)
    return [
        *("-std=c++20", "-DNDEBUG", "-w", *defines.split(), "-I.", "-Ikernels/sdk"),
        *(f"-isystem{folder}" for folder in (*GENERATED, f"{prefix}/include")),
        f"--gcc-toolchain={prefix}",
        *("--target=x86_64-conda-linux-gnu", f"--sysroot={os.environ['CONDA_BUILD_SYSROOT']}"),
    ]


def _precompile(libraries: tuple[str, ...], flags: list[str], header: Path) -> list[str]:
    header.write_text(
        "".join(f"#include <{name}>\n" for key in libraries for name in PRECOMPILED[key].split())
    )
    output = f"{header}.pch"
    command = ["clang-22", "-xc++-header", "-fpch-instantiate-templates", *flags, str(header), "-o", output]
    subprocess.run(command, check=True)
    return ["-include-pch", output]


def _joined_sources() -> list[list[Path]]:
    """The groups of files that unity.bzl joins."""
    query = [
        "bazel",
        "query",
        "--noshow_progress",
        "--output=streamed_jsonproto",
        "attr(outs, _unity_, //...)",
    ]
    rules = [json.loads(line)["rule"] for line in subprocess.check_output(query, text=True).splitlines()]
    return [
        [Path(label.replace(":", "/").lstrip("/")) for label in attribute["stringListValue"]]
        for rule in rules
        for attribute in rule["attribute"]
        if attribute["name"] == "srcs"
    ]


def _units_of(sources: Sequence[Path]) -> list[Unit]:
    groups = [group for group in _joined_sources() if not set(group).isdisjoint(sources)]
    joined = {path for group in groups for path in group}
    groups += [[path] for path in sources if path not in joined]
    return [Unit([path for path in group if path.exists()]) for group in groups]


def _check(unit: Unit, flags: list[str]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as file:
        print(unit.text, file=file, flush=True)
        command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", file.name, "--", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        unit.receipt.touch()
    else:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def run_clang_tidy(paths: Sequence[Path]) -> bool:
    """Checks the C++ source files among `paths`, and with them the headers that they include."""
    sources = [path for path in paths if path.suffix == ".cc"]
    if not sources:
        return True
    messages = ["//proto:all", "//daemon/journal:generate_records", "//agent/checkpoint:generate_tile_index"]
    subprocess.run(["bazel", "build", "--noshow_progress", "--show_result=0", *messages], check=True)
    PASSED.mkdir(parents=True, exist_ok=True)
    all_units = _units_of(sources)
    units = [unit for unit in all_units if not unit.receipt.exists()]
    print(f"clang-tidy: {len(units)} of {len(all_units)} groups of files have changed.", flush=True)

    flags = _compiler_flags()
    counts = collections.Counter(unit.libraries for unit in units)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        precompiled = {
            libraries: pool.submit(_precompile, libraries, flags, Path(scratch) / f"{number}.h")
            for number, (libraries, count) in enumerate(counts.items())
            if libraries and count >= FEWEST_FILES_TO_PRECOMPILE
        }
        extra_flags = {libraries: future.result() for libraries, future in precompiled.items()}
        return all(
            list(pool.map(lambda unit: _check(unit, flags + extra_flags.get(unit.libraries, [])), units))
        )
