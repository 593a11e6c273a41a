"""Hosts as sites have them: hundreds of cores, modules in the environment, and other sources of names."""

import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness import BIN, make_workflow
from python_cases import python_environment

FABRIC = ["--agents", 2, "--no-shared-memory", "--memory", "128M"]

# As nss_slurm does.
ONE_MORE_NAME = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>

int getaddrinfo(const char* name, const char* service, const struct addrinfo* hints,
                struct addrinfo** found) {
  int (*real)(const char*, const char*, const struct addrinfo*, struct addrinfo**) =
      dlsym(RTLD_NEXT, "getaddrinfo");
  return real(name && strcmp(name, "node7.invalid") == 0 ? "127.0.0.1" : name, service, hints, found);
}
"""

# Notes each program that loads it, and each that runs the libraries' exit handlers.
EXIT_HANDLER = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void note(const char* event) {
  FILE* log = fopen(getenv("EVENT_LOG"), "a");
  fprintf(log, "%s %s\n", event, program_invocation_short_name);
  fclose(log);
}
__attribute__((constructor)) static void loaded(void) { note("loaded"); }
__attribute__((destructor)) static void unloaded(void) { note("unloaded"); }
"""


def test_an_agent_of_320_cores_computes_rightly(new_cluster):
    topology = dict(HWLOC_SYNTHETIC="package:2 numa:2 l3:10 core:8 pu:2", HWLOC_THISSYSTEM="0")
    cluster = new_cluster("--memory", "256M", env=topology)
    assert cluster.status()["agents"][0]["cores"] == 320
    a = np.random.default_rng(1).integers(-4, 5, (2400, 300)).astype(np.float32)
    cluster.upload("A", a, tile=100)
    steps = ["T = transpose(A)", "C = matmul(A, T)"]
    cluster.submit(make_workflow(steps, {"C": {"keep": "C"}}, A={"use": "A"}))
    np.testing.assert_array_equal(cluster.download("C"), a @ a.T)
    assert cluster.cli.json("bench", "solve", "--n", 600, "--tile", 32)["residual"] < 30


def test_openblas_takes_its_buffers_from_the_agent_and_needs_no_larger_ones():
    env = os.environ | {"LD_DEBUG": "bindings", "OPENBLAS_NUM_THREADS": "1"}
    bindings = subprocess.run([BIN / "tileyard-agent", "--version"], env=env, capture_output=True, text=True)
    for function in ("blas_memory_alloc", "blas_memory_free"):
        assert re.search(rf"libopenblas\S* \S+ to \S*tileyard-agent .*`{function}'", bindings.stderr)
    its_own = f"""if True:
        import ctypes, re
        blas = ctypes.CDLL("{sys.prefix}/lib/libopenblas.so.0")
        size = lambda: int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1])
        sizes = [(blas.blas_memory_alloc(0), size())[1] for _ in range(8)]
        print(sorted(after - before for before, after in zip(sizes, sizes[1:]))[3])"""
    kibibytes = int(subprocess.check_output([sys.executable, "-c", its_own], env=env | {"LD_DEBUG": ""}))
    assert 64 << 10 < kibibytes <= (128 << 10) + 4


def test_what_modules_leave_in_the_environment_breaks_nothing(new_cluster, tmp_path):
    modules = tmp_path / "modules"
    modules.mkdir()
    for library in ("fabric.so.1", "openblas.so.0", "stdc++.so.6", "hwloc.so.15", "ssl.so.3", "tcp-fi.so"):
        (modules / f"lib{library}").write_text("of another release")
    env = dict(
        LD_LIBRARY_PATH=str(modules), FI_PROVIDER_PATH=str(modules), FI_PROVIDER="mlx", FI_TCP_IFACE="ib9"
    )
    env |= dict(FI_MR_CACHE_MAX_COUNT="-1", OMP_NUM_THREADS="64", OPENBLAS_NUM_THREADS="64")
    cluster = new_cluster(*FABRIC, env=env)
    assert cluster.cli.json("bench", "cholesky", "--n", 300, "--tile", 32)["fabric_bytes"] > 0
    assert cluster.cli.json("doctor")["checks"][0]["status"] == "ok"


def test_a_limit_on_the_size_of_files_that_is_in_the_way_is_named(cli):
    limited = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 30, 1 << 30)))
    assert "ulimit -f" in cli("up", "--memory", "1G", exit=3, **limited).stderr
    assert "ulimit -f" in cli("doctor", "--memory", "1G", exit=1, **limited).stdout


def test_a_libfabric_that_is_none_is_refused_by_name(cli):
    other = Path(sys.prefix, "lib/libz.so.1")
    assert f"{other} is not libfabric" in cli("up", "--libfabric", other, exit=3).stderr
    assert "not libfabric" in cli("doctor", "--libfabric", other, exit=1).stdout


def test_agents_and_clients_find_the_daemon_by_a_name_that_only_the_c_library_knows(
    new_cluster, build_plugin, tmp_path
):
    env = {"LD_PRELOAD": str(build_plugin(ONE_MORE_NAME, "names.c", ["-ldl"]))}
    cluster = new_cluster("--launcher", "none", env=env)
    (cluster.directory / "address").write_text(cluster.address.replace("127.0.0.1", "node7.invalid"))
    command = [BIN / "tileyard-agent", "--cluster", cluster.directory, "--memory", "64M"]
    with subprocess.Popen(command, env=cluster.cli.env) as agent:
        try:
            cluster.cli("gen", "ones", 3, "-o", "@A")
            script = f"import tileyard; print(tileyard.connect('{cluster.directory}')['A'].to_numpy().sum())"
            total = subprocess.check_output(
                [sys.executable, "-c", script], env=python_environment(tmp_path) | env
            )
            assert float(total) == 3
        finally:
            agent.kill()


def test_no_program_frees_its_libraries_under_the_threads_of_grpc(cli, build_plugin, tmp_path):
    log = tmp_path / "events"
    env = {"LD_PRELOAD": build_plugin(EXIT_HANDLER, "exit_handler.c"), "EVENT_LOG": log}
    cli("run", "--agents", 1, "--", "/bin/true", env=env)
    programs = ("tileyard", "tileyard-daemon", "tileyard-agent")
    expected = {f"loaded {name}" for name in (*programs, "true")} | {"unloaded true"}
    assert set(log.read_text().splitlines()) == expected
