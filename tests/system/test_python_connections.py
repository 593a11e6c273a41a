"""Finding, trusting, losing and leaving a cluster."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tileyard as ty
from harness import is_running, make_certificate, wait_until
from python_cases import ENDLESS, python_environment, watch_leased_arrays


def test_no_cluster_and_a_wrong_token_are_clear_errors(cluster, tmp_path):
    with pytest.raises(ConnectionError, match=f"no cluster is running in {tmp_path}"):
        ty.connect(tmp_path)
    for token in ("wrong", "wrong\nü"):
        with pytest.raises(PermissionError, match="token"):
            ty.connect(address=cluster.address, token=token)
    with pytest.raises(ValueError, match="--memory must be a size"):
        ty.local(memory="lots")


def test_the_address_of_a_killed_cluster_does_not_hide_a_running_one(cluster, python, tmp_path):
    (tmp_path / ".tileyard/default").mkdir(parents=True)
    (tmp_path / ".tileyard/default/address").write_text("stale\n")
    (tmp_path / ".tileyard/job-2").symlink_to(cluster.directory)
    script = python("print(ty.connect().status().address)")
    assert script.communicate(timeout=60)[0].strip() == cluster.address


def test_a_proxy_setting_is_ignored(cluster, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{cluster.address}")
    with ty.connect(address=cluster.address, token=cluster.token) as yard:
        assert yard.ones(3).sum() == 3


def test_tls_trusts_the_cluster_s_certificate_alone(cli, tmp_path):
    authority, key = make_certificate(tmp_path, "authority")
    for name in ("site", "other"):
        names = ["-addext", "subjectAltName=DNS:*.site.test", "-addext", "basicConstraints=CA:FALSE"]
        make_certificate(tmp_path, name, "-CA", authority, "-CAkey", key, *names)
    for name in ("authority", "site"):
        with ty.local(
            memory="64M", tls_cert=tmp_path / f"{name}.pem", tls_key=tmp_path / f"{name}.key"
        ) as yard:
            assert yard.asarray([1, 2]).sum() == 3
            access = yard._connection.channel.access
            with pytest.raises(ty.ClusterError):
                ty.connect(address=access.address, token=access.token, certificate=tmp_path / "other.pem")


def test_tls_takes_a_certificate_for_an_address_and_one_that_follows_its_key(tmp_path):
    certificate, key = make_certificate(
        tmp_path, "site", "-addext", "subjectAltName=email:a@site.test,IP:127.0.0.1"
    )
    with ty.local(memory="64M", tls_cert=certificate, tls_key=key) as yard:
        access, both = yard._connection.channel.access, key.read_text() + certificate.read_text()
        with ty.connect(address=access.address, token=access.token, certificate=both) as again:
            assert again.asarray([1, 2]).sum() == 3
        for text in ("", key.read_text(), certificate.read_text().replace("MII", "AAA", 1)):
            (tmp_path / "bad.pem").write_text(text)
            with pytest.raises(ty.InputError, match="not in PEM form"):
                ty.connect(address=access.address, token=access.token, certificate=tmp_path / "bad.pem")


def test_a_handle_from_a_replaced_cluster_never_reads_another_array(new_cluster, tmp_path):
    (tmp_path / "token").write_text("the-same-token-for-both-clusters\n")
    options = ["--memory", "64M", "--token-file", tmp_path / "token"]
    first = new_cluster(*options)
    with ty.connect(first.directory) as old:
        old["A"] = [1.0]
        handle = old["A"]
        first.down()
        second = new_cluster(*options, "--listen", first.address)

        def refusal():
            with pytest.raises(ty.ClusterError) as caught:
                handle.to_numpy()
            return "replaced" in str(caught.value)

        with ty.connect(second.directory) as new:
            new["A"] = [2.0]
            wait_until(refusal)
            with pytest.raises(ValueError, match="different clusters"):
                new["A"] + handle


def test_a_private_cluster_rebuilds_what_it_can_until_its_last_agent_is_lost():
    with ty.local(agents=2, memory="64M") as yard:
        generated, uploaded = yard.ones(8, tile=2).wait(), yard.asarray([1.0] * 8, tile=2)
        job = yard.submit(ENDLESS)
        os.kill(yard.status().agents[1].pid, signal.SIGKILL)
        wait_until(lambda: yard.status().recoveries > 0)
        assert generated.sum() == 8
        with pytest.raises(ty.DataLostError):
            uploaded.to_numpy()
        os.kill(yard.status().agents[0].pid, signal.SIGKILL)
        with pytest.raises(ty.ClusterError, match="agent 0"):
            job.result(60)
        with pytest.raises(ty.ClusterError):
            generated.to_numpy()


@pytest.mark.parametrize("then", ["stays stopped", "starts again"])
def test_a_connection_to_a_stopped_cluster_does_not_wait_for_a_daemon(new_cluster, then):
    cluster = new_cluster("--memory", "64M")
    with ty.connect(cluster.directory) as yard:
        a = yard.ones(3).wait()
        cluster.down()
        if then == "starts again":
            cluster.cli("up", "--memory", "64M")
        with pytest.raises(ty.ClusterError, match="stopped|replaced"):
            a.sum()


def test_a_lease_outlasts_a_busy_interpreter_but_not_its_process(cluster, python):
    leased_arrays = watch_leased_arrays(cluster)
    script = python(
        """
        import ctypes
        a = ty.connect(sys.argv[1], lease=2).ones(3).wait()
        ctypes.PyDLL(None).sleep(3)  # a C call that keeps the interpreter's lock
        print(a.sum(), flush=True)
        sys.stdin.read()
        """,
        cluster.directory,
    )
    assert script.stdout.readline() == "3.0\n" and len(leased_arrays()) == 1
    script.kill()
    wait_until(lambda: not leased_arrays())


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_a_private_cluster_leaves_nothing_behind(python, tmp_path, ending):
    script = python(
        """
        import json, os
        yard = ty.local(agents=2, memory="64M")
        a = yard.asarray(np.ones((1100, 1000)))
        if os.fork() == 0:  # it must neither delete the array nor keep the cluster alive
            del a
            sys.stdin.read()
            os._exit(0)
        assert a.sum() == a.size
        with yard._connection.shared_folder.file() as path:
            path.touch()
            cluster = yard.status()
            pids = [cluster.pid, *(agent.pid for agent in cluster.agents)]
            print(json.dumps([str(path.parent), *pids]), flush=True)
            sys.stdin.read()
        """
    )
    folder, *pids = json.loads(script.stdout.readline())
    assert Path(folder).is_dir() and list(tmp_path.glob("tileyard-*"))
    if ending == "kill":
        script.kill()
    else:
        script.stdin.close()
        assert script.wait(60) == 0
    wait_until(lambda: not any(map(is_running, pids)))
    wait_until(lambda: not Path(folder).exists() and not list(tmp_path.glob("tileyard-*")))


def test_the_module_runs_the_command_line(tmp_path):
    words = [sys.executable, "-m", "tileyard", "status"]
    done = subprocess.run(words, env=python_environment(tmp_path), capture_output=True, text=True)
    assert done.returncode == 3 and "no cluster" in done.stderr
