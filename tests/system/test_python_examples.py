"""The examples in Python, and the code in the Python docs."""

import contextlib
import re
import runpy
import shlex
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse.linalg

from harness import BIN, ROOT
from harness.slurm import Slurm, need_slurm
from python_cases import python_environment

FIT = [sys.executable, str(ROOT / "examples/fit_gaussian_process.py"), "--points", "400"]


def assert_fitted(output):
    figures = {line.split()[0]: float(line.split()[1]) for line in output.splitlines()[-4:]}
    assert 0.1 < figures["length"] < 0.4 and 0.005 < figures["nugget"] < 0.02 and figures["error"] < 0.3


@pytest.mark.parametrize(
    "launcher", [[], [BIN / "tileyard", "run", "--agents", "2", "--"]], ids=["alone", "run"]
)
def test_the_gaussian_process_is_fitted_on_a_laptop(tmp_path, launcher):
    words = [*launcher, *FIT]
    assert_fitted(subprocess.check_output(words, env=python_environment(tmp_path), text=True, timeout=120))


def test_the_compressed_gaussian_process_is_fitted(tmp_path):
    words = [*FIT, "--points", "1000", "--tol", "1e-10"]
    assert_fitted(subprocess.check_output(words, env=python_environment(tmp_path), text=True, timeout=120))


def test_the_gaussian_process_is_fitted_under_sbatch(tmp_path, tmp_path_factory):
    need_slurm()
    run = [str(BIN / "tileyard"), "run", "--no-shared-memory", "--memory", "128M", "--"]
    command = shlex.join(["env", f"PYTHONPATH={ROOT}/client/python", *run, *FIT])
    with (
        contextlib.closing(Slurm()) as slurm,
        contextlib.closing(slurm.cli(tmp_path, tmp_path_factory.mktemp("home"))) as login,
    ):
        job = slurm.sbatch(login, "-N2", "-o", "out", "-e", "err", "--wrap", command)
        assert slurm.wait(job) == ("COMPLETED", 0), (tmp_path / "err").read_text()
    assert_fitted((tmp_path / "out").read_text())


@pytest.fixture
def example(cluster, tmp_path):
    """example(name, *args) gives the script's variables, and the words of each line that it prints."""

    def run(name, *args):
        script = str(ROOT / "examples" / f"{name}.py")
        env = python_environment(tmp_path) | {"TILEYARD_CLUSTER": str(cluster.directory)}
        output = subprocess.check_output(
            [sys.executable, script, *map(str, args)], env=env, text=True, timeout=120
        )
        return runpy.run_path(script), [line.split() for line in output.splitlines()]

    return run


def test_the_self_consistent_field_is_scipys(example):
    atoms = 40
    model, lines = example("self_consistent_field", "--atoms", atoms)
    points = model["positions"](atoms)
    overlap = np.exp(-(((points - points.T) / model["ORBITAL_WIDTH"]) ** 2) / 2)
    root, charges = scipy.linalg.sqrtm(overlap), np.zeros(atoms)
    for _ in range(100):  # in the atoms' own basis, as a generalized problem
        sites = model["SITE_ENERGY"] * (-1.0) ** np.arange(atoms) + model["REPULSION"] * charges
        fock = model["HOPPING"] * (overlap - np.eye(atoms)) + (root * sites) @ root
        energies, orbitals = scipy.linalg.eigh(fock, overlap, subset_by_index=(0, atoms // 2 - 1))
        charges = (charges + 2 * ((root @ orbitals) ** 2).sum(axis=1) - 1) / 2
    expected = [2 * energies.sum() / atoms, energies[-1], charges[atoms // 2]]
    np.testing.assert_allclose([float(line[1]) for line in lines[1:]], expected, atol=1e-8)


def test_the_principal_components_are_scipys(example, tmp_path):
    table = np.random.default_rng(0).standard_normal((300, 20)) * 0.7 ** np.arange(20)[::-1] + 5
    np.save(tmp_path / "table.npy", table)
    _, lines = example("principal_components", tmp_path / "table.npy", "--scores", tmp_path / "scores.npy")
    variances, axes = (part[..., ::-1] for part in scipy.linalg.eigh(np.cov(table.T)))
    shares, k = variances / variances.sum(), len(lines) - 1
    assert shares[: k - 1].sum() < 0.95 <= shares[:k].sum()
    np.testing.assert_allclose([float(line[1]) for line in lines[1:]], shares[:k], atol=1e-9)
    assert [int(line[2]) for line in lines[1:]] == list(abs(axes[:, :k]).argmax(axis=0))
    scores = (table - table.mean(axis=0)) @ axes[:, :k]
    np.testing.assert_allclose(abs(np.load(tmp_path / "scores.npy")), abs(scores), atol=1e-10)
    assert len(example("principal_components")[1]) == 1 + 5  # the invented data have five factors


def test_the_modes_of_a_membrane_are_scipys(example, tmp_path):
    model, lines = example("vibration_modes", "--side", 30, "--shapes", tmp_path / "shapes.npy")
    stiffness, mass = model["membrane"](30)
    squares = np.sort(scipy.sparse.linalg.eigsh(stiffness, 6, mass, sigma=0, rng=0)[0])
    _, found, continuous = np.array(lines[1:], float).T
    np.testing.assert_allclose(found, np.sqrt(squares) / (2 * np.pi), atol=1e-9)
    np.testing.assert_allclose(found, continuous, rtol=0.01)
    shapes = np.load(tmp_path / "shapes.npy")
    np.testing.assert_allclose(stiffness @ shapes, mass @ shapes * squares, atol=1e-10)


def test_the_genomic_model_is_numpys(example):
    model, lines = example("genomic_mixed_model", "--individuals", 300)
    markers, heritability, values = model["fit"](*model["invent"](300, 600))
    assert 400 < markers == int(lines[0][1]) < 600 and float(lines[1][1]) == round(heritability, 2)
    assert int(lines[2][1]) == values.argmax() and abs(float(lines[2][2]) - values.max()) < 1e-9


def test_the_scattered_wave_is_numpys_and_near_the_exact_one(example):
    model, lines = example("acoustic_scattering", "--panels", 300)
    points = model["boundary"](300)
    influence = model["green"](points[:, None], points)
    np.fill_diagonal(influence, model["own_influence"](2 * np.pi / 300))
    strengths = np.linalg.solve(influence, -np.exp(1j * model["K"] * points[:, 0]))
    heard = [complex(line[1]) for line in lines[1:]]
    np.testing.assert_allclose(
        heard, model["green"](model["LISTENERS"][:, None], points) @ strengths, atol=1e-10
    )
    np.testing.assert_allclose(heard, model["exact"](), atol=1e-4)


@pytest.mark.parametrize("page", ["python.md", "numpy.md", "spectra.md", "from-dask-or-scipy.md"])
def test_the_examples_in_the_docs_run(python, page):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE
    )
    assert blocks and python("\n".join(blocks)).wait(120) == 0
