"""doctor, completion, --version, and restart on one machine."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from harness import ROOT, is_running


def checks(cli, *options, **keywords):
    return {check["name"]: check for check in cli.json("doctor", *options, **keywords)["checks"]}


def test_doctor_examines_the_host_and_gives_a_remedy_for_whatever_is_not_well(cli):
    found = checks(cli)
    assert list(found) == ["providers", "interfaces", "locked_memory", "huge_pages", "binding", "blas"]
    assert all((check["status"] == "ok") == (check["remedy"] == "") for check in found.values())
    assert "tcp" in found["providers"]["finding"]
    assert "127.0.0.1" in found["interfaces"]["finding"]
    assert float(re.search(r"([\d.]+) GFLOP/s", found["blas"]["finding"])[1]) > 0


@pytest.mark.parametrize(("option", "name"), [("--provider", "providers"), ("--interface", "interfaces")])
def test_doctor_fails_for_what_the_host_lacks(cli, option, name):
    check = checks(cli, option, "nonesuch", exit=1)[name]
    assert check["status"] == "failed" and "nonesuch" in check["finding"] and option in check["remedy"]


def test_doctor_notices_old_blas_kernels_and_a_narrow_affinity_mask(cli):
    with open("/proc/cpuinfo") as cpus:
        if " avx2 " not in cpus.read() or os.cpu_count() < 2:
            pytest.skip("this machine has nothing better to offer")
    one_cpu = [min(os.sched_getaffinity(0))]
    found = checks(
        cli, env={"OPENBLAS_CORETYPE": "Nehalem"}, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)
    )
    assert "Nehalem" in found["blas"]["finding"] and "OPENBLAS_CORETYPE=" in found["blas"]["remedy"]
    assert found["binding"]["status"] == "warning"


def test_the_version_names_the_product_the_protocol_and_the_libraries(cli):
    versions = cli.json("--version")
    assert f'"{versions["version"]}"' in (ROOT / "core/version.h").read_text()
    assert cli("--version").stdout.startswith(f"tileyard {versions['version']}\n")
    assert versions["protocol"] >= 1
    for library in ("grpc", "protobuf", "libfabric", "hwloc", "openblas"):
        assert re.fullmatch(r"\d+(\.\d+)+", versions["libraries"][library])


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("tileyard cho", ["cholesky"]),
        ("tileyard --cluster up comp", ["completion"]),
        ("tileyard up --slu", ["--slurm"]),
        ("tileyard solve A.npy --ass", ["--assume"]),
        ("tileyard solve A", []),
        ("tileyard run -- python --ag", []),
    ],
)
def test_bash_completes_commands_and_options_and_leaves_files_to_the_shell(cli, line, choices):
    words = line.split()
    ask = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _tileyard; echo ${{COMPREPLY[*]}}"
    assert (
        subprocess.check_output(["bash", "-c", cli("completion").stdout + ask], text=True).split() == choices
    )


def test_restart_picks_up_a_rebuilt_plugin_from_any_directory(new_cluster, build_plugin, tmp_path):
    plugin = tmp_path / "plugin.so"
    shutil.copy(build_plugin("examples/c_kernel/clip.c"), plugin)
    cluster = new_cluster("--agents", 2, "--memory", "128M", "--plugin", plugin)
    plugin.unlink()
    assert "plugin.so" in cluster.cli("restart", exit=2).stderr
    assert cluster.healthy()
    shutil.copy(build_plugin("examples/first_kernel/kernel.cc"), plugin)
    agents = cluster.cli.json("restart", cwd="/")["agents"]
    assert [agent["memory"] for agent in agents] == [128 << 20] * 2
    assert "kms" in cluster.cli("kernels").stdout
    assert not any(map(is_running, cluster.pids()))
    cluster.down()
    cluster.cli("restart", exit=3)


def test_the_cluster_of_run_cannot_be_restarted(cli):
    assert "'tileyard up'" in cli("run", "--", cli.program, "restart", exit=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["up", "--launcher", "slurm"], "needs an allocation"),
        (["up", "--launcher", "ssh"], "--launcher"),
        (["up", "--agent-per-numa"], "needs Slurm"),
        (["up", "--", "-N2"], "--slurm"),
        (["up", "--slurm", "--foreground"], "--foreground"),
        (["run", "--launcher", "none", "--", "true"], "only for 'tileyard up'"),
    ],
)
def test_options_that_do_not_fit_are_refused(cli, words, message):
    assert message in cli(*words, exit=2).stderr
