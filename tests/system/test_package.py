"""The tarball, the wheel and an installation, away from the checkout and its build environment."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import ROOT, wait_until
from harness.namespaces import need_namespaces
from harness.slurm import Slurm, need_slurm

ENVIRONMENT = Path(sys.prefix).resolve()
NOBODY, DAEMON = 65534, 1  # users that every system has


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def public():
    """A folder that other users can read, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="tileyard-package-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@pytest.fixture(scope="module")
def dist(public):
    run(ROOT / "dev", "package", "--no-build", "--output", "dist", cwd=public)
    return public / "dist"


@pytest.fixture(scope="module")
def unpacked(public, dist):
    (public / "moved here").mkdir()
    run("tar", "xf", *dist.glob("*.tar.gz"), "--strip-components=1", cwd=public / "moved here")
    return public / "moved here"


def home_of(user, public):
    home = Path(tempfile.mkdtemp(dir=public))
    os.chown(home, user, user)
    return home


def as_user(user, home, *command):
    """The words that run a command as a user for whom the checkout and its environment are empty."""
    hide = [f"mount -t tmpfs none {shlex.quote(str(folder))}" for folder in (ENVIRONMENT, ROOT)]
    script = " && ".join([*hide, f'exec setpriv --reuid={user} --regid={user} --clear-groups "$@"'])
    return [
        "unshare",
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        "env",
        f"HOME={home}",
        "PATH=/usr/bin:/bin",
        *command,
    ]


def write_system(folder):
    a = np.random.default_rng(1).standard_normal((60, 60)) + 20 * np.eye(60)
    with h5py.File(folder / "A.h5", "w") as file:
        file["A"] = a
    np.save(folder / "b.npy", a @ np.arange(60))
    return ["solve", "A.h5:/A", "b.npy", "-o", "x.npy", "--tile=16", "--agents=2", "--no-shared-memory"]


def assert_solved(folder):
    np.testing.assert_allclose(np.load(folder / "x.npy"), np.arange(60), atol=1e-10)


def test_the_tarball_serves_an_ordinary_user_without_the_build_environment(public, unpacked):
    need_namespaces()
    home = home_of(NOBODY, public)
    run(
        *as_user(NOBODY, home, unpacked / "bin/tileyard", *write_system(home)),
        cwd=home,
        env={"PATH": os.defpath},
    )
    assert_solved(home)


def test_the_tarball_is_complete_and_knows_nothing_of_where_it_was_built(unpacked):
    for name in [
        "LICENSE",
        "licenses/libfabric",
        "licenses/fftw/COPYING",
        "licenses/fftw/NOTICE",
        "proto/tileyard/v1/tileyard.proto",
        "deploy/systemd/tileyard.service",
        "share/bash-completion/completions/tileyard",
        "lib/libmlx5-rdmav*.so",
    ]:
        assert list(unpacked.glob(name)), name
    for file in (unpacked / "lib").iterdir():
        assert os.fsencode(ENVIRONMENT) not in file.read_bytes(), file
    assert b"/etc/libibverbs.d\0" in (unpacked / "lib/libibverbs.so.1").read_bytes()
    loaded = run(
        "ldd", *(unpacked / "bin").iterdir(), *(unpacked / "lib").iterdir(), env={"PATH": os.defpath}
    )
    assert "not found" not in loaded and str(ENVIRONMENT) not in loaded


def test_only_the_fft_plugin_needs_fftw_and_the_rest_works_without_it(unpacked, tmp_path):
    np.save(tmp_path / "a.npy", [3.0, 1.0])
    options = dict(cwd=tmp_path, env={"PATH": os.defpath, "HOME": str(tmp_path)})
    run(unpacked / "bin/tileyard", "fft", "a.npy", "-o", "b.npy", **options)
    assert np.load(tmp_path / "b.npy").tolist() == [4, 2]
    shutil.copytree(unpacked / "bin", tmp_path / "bin")
    shutil.copytree(
        unpacked / "lib", tmp_path / "lib", ignore=shutil.ignore_patterns("*fft*"), copy_function=os.symlink
    )
    run("bin/tileyard", "sort", "a.npy", "-o", "b.npy", **options)
    assert np.load(tmp_path / "b.npy").tolist() == [1, 3]
    assert "fftw" not in run("ldd", *(unpacked / "bin").iterdir())


def test_a_plugin_builds_against_the_tarballs_headers(unpacked, cli):
    source = unpacked / "examples/c_kernel/clip.c"
    run(os.environ["CC"], "-shared", "-fPIC", "-I", unpacked / "include", source, "-o", cli.cwd / "clip.so")
    cli.program = str(unpacked / "bin/tileyard")
    assert cli.json("submit", source.with_suffix(".yaml"), "--plugin", "clip.so")["state"] == "succeeded"


def test_a_site_can_bring_its_own_libfabric(unpacked, cli):
    site = cli.cwd / "site"
    site.mkdir()
    shutil.copy(unpacked / "lib/libfabric.so.1", site)
    run("patchelf", "--set-rpath", unpacked / "lib", site / "libfabric.so.1")
    cli.program = str(unpacked / "bin/tileyard")
    up = cli.start(
        "up", "--foreground", "--json", "--no-shared-memory", "--libfabric", site / "libfabric.so.1"
    )
    agent = json.loads(up.stdout.readline())["agents"][0]
    assert f"{site}/libfabric.so.1" in Path(f"/proc/{agent['pid']}/maps").read_text()


def test_two_users_run_the_tarballs_service_script_on_the_same_nodes(public, unpacked):
    need_slurm()
    homes = {NOBODY: home_of(NOBODY, public), DAEMON: home_of(DAEMON, public)}
    tileyard = unpacked / "bin/tileyard"
    with contextlib.closing(Slurm()) as slurm:

        def do(user, *command, check=True):
            words = as_user(user, homes[user], *command)
            return slurm(*words, env={"PATH": os.defpath}, cwd=homes[user], check=check)

        script = [unpacked / "deploy/slurm/service.sbatch", "--no-shared-memory", "--memory=128M"]
        jobs = {user: do(user, "sbatch", "--parsable", "-N2", *script).stdout.strip() for user in homes}
        for user in homes:
            wait_until(lambda user=user: " is ready" in do(user, tileyard, "status", check=False).stdout, 60)
        for user, other in zip(homes, reversed(homes), strict=True):
            do(user, tileyard, *write_system(homes[user]))
            assert_solved(homes[user])
            theirs = homes[other] / f".tileyard/job-{jobs[other]}"
            assert do(user, tileyard, "status", "--cluster", theirs, check=False).returncode == 3
        for user, job in jobs.items():
            do(user, tileyard, "down")
            assert slurm.wait(job) == ("COMPLETED", 0)


def test_the_wheel_works_in_a_clean_virtual_environment(dist, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    programs = tmp_path / "venv/bin"
    run(programs / "pip", "install", "--no-compile", "--only-binary=:all:", *dist.glob("*.whl"))
    bare = dict(cwd=tmp_path, env={"HOME": str(tmp_path), "PATH": str(programs)})
    run("tileyard", *write_system(tmp_path), **bare)
    assert_solved(tmp_path)
    script = """if True:
        import numpy as np, tileyard as ty
        with ty.local(agents=2) as yard:
            x = ty.linalg.solve(yard.asarray(4 * np.eye(2)), np.array([4.0, 8.0]))
            print(ty.__file__, *x.to_numpy())"""
    place, *x = run("python", "-c", script, **bare).split()
    assert place.startswith(str(tmp_path)) and x == ["1.0", "2.0"]


def test_install_keeps_its_libraries_apart_and_replaces_only_itself(cli):
    prefix = cli.cwd / "prefix"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/tileyard").write_text("the user's own")
    install = [ROOT / "dev", "install", "--no-build", "prefix"]
    refusal = subprocess.run(install, cwd=cli.cwd, capture_output=True, text=True)
    assert refusal.returncode != 0 and "in the way" in refusal.stderr
    (prefix / "bin/tileyard").unlink()
    for _ in range(2):
        run(*install, cwd=cli.cwd)
    assert os.listdir(prefix / "lib") == ["tileyard"]
    assert (prefix / "include/tileyard/kernel.h").exists()
    assert (prefix / "share/tileyard/deploy/slurm/batch.sbatch").exists()
    cli.program = str(prefix / "bin/tileyard")
    cli(*write_system(cli.cwd))
    assert_solved(cli.cwd)
