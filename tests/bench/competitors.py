"""Runs the drivers in peers/, each on two cores and at its best tile size."""

import functools
import hashlib
import json
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "peers"
HOME = Path.home() / ".cache" / "tileyard" / "peers"
BEST_TILES = HOME / "best-tiles.json"

# The ranks talk through shared memory, and the launcher through loopback.
_MPIRUN = shlex.split(
    "mpirun.openmpi --allow-run-as-root -n 2 --bind-to core --stdin none "
    "--mca pml ob1 --mca btl self,vader --mca osc sm --mca oob_tcp_if_include lo"
)
_MPIRUN_TCP = shlex.split(
    "mpirun.openmpi --allow-run-as-root -n 2 --bind-to core --stdin none --mca pml ob1 "
    "--mca btl self,tcp --mca btl_tcp_if_include lo --mca osc pt2pt --mca oob_tcp_if_include lo"
)
_OPENMP = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
_THREADED = {"OPENBLAS_NUM_THREADS": "2"}
_STARPU = {"STARPU_HOME": str(HOME), "STARPU_SILENT": "1"}
# Without GETBIND every rank puts its worker on core 0.
_STARPU_MPI = {"STARPU_NCPU": "1", "STARPU_WORKERS_GETBIND": "1"}

# The command, and what it adds to the environment.
_PEERS = {
    "dgemm": ([HOME / "lapack"], {}),
    "lapack": ([HOME / "lapack"], _THREADED),
    "lapack_qr": ([HOME / "lapack_qr"], _THREADED),
    "cholmod": ([HOME / "cholmod"], _THREADED | {"OMP_WAIT_POLICY": "passive"}),
    "openmp": ([HOME / "openmp"], _OPENMP),
    "openmp_fibonacci": ([HOME / "openmp_fibonacci"], _OPENMP),
    "scalapack": ([*_MPIRUN, HOME / "scalapack"], {}),
    "mpi_shm": ([*_MPIRUN, HOME / "mpi_communication"], {}),
    "mpi_tcp": ([*_MPIRUN_TCP, HOME / "mpi_communication"], {}),
    "fftw_mpi": ([*_MPIRUN, HOME / "fftw_mpi"], {}),
    "starpu": ([HOME / "starpu"], _STARPU | {"STARPU_NCPU": "2"}),
    "starpu_mpi": ([*_MPIRUN, HOME / "starpu_mpi"], _STARPU | _STARPU_MPI),
    "dask": ([HOME / "dask/bin/python", SOURCES / "dask_tasks.py"], {}),
    "python_solve": ([sys.executable, SOURCES / "python_solve.py"], _THREADED),
    "dask_solve": ([HOME / "dask/bin/python", SOURCES / "python_solve.py"], {}),
    "grpcio": ([sys.executable, SOURCES / "bare_grpcio.py"], {}),
}
_TILES = {"starpu": (256, 512, 768, 1024), "openmp": (256, 512, 768, 1024), "scalapack": (64, 128, 256, 512)}
_TILES["starpu_mpi"] = _TILES["starpu"]
_TILES["dask_solve"] = (1024, 2048)
_TILES["cholmod"] = (1, 2)  # without and with its own OpenMP loops


def processor():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


@functools.cache
def _install():
    digest = hashlib.sha256(os.environ["CONDA_PREFIX"].encode())
    for source in sorted(SOURCES.glob("*.*")):
        digest.update(source.read_bytes())
    stamp = HOME / "installed"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        subprocess.run([SOURCES / "setup.sh", HOME], stdout=sys.stderr, check=True)
        stamp.write_text(digest.hexdigest())


def run(peer, job, n, tile=1):
    """One run. The driver checks its own result."""
    _install()
    command, variables = _PEERS[peer]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "STARPU_NOPENCL": "0", "STARPU_NCUDA": "0"}
    arguments = [*command, job, str(n), str(min(tile, n))]
    return json.loads(subprocess.check_output(arguments, env=environment | variables, timeout=600))


def run_at_best_tile(peer, job, n, tuned_at=None):
    """The first call on a machine tries each tile size on `tuned_at` or `n`, and remembers the fastest."""
    tuned_at = tuned_at or n
    key = f"{peer} {job} {tuned_at} on {processor()}"
    best = json.loads(BEST_TILES.read_text()) if BEST_TILES.exists() else {}
    if key not in best:
        trials = [run(peer, job, tuned_at, tile) for tile in _TILES[peer]]
        best[key] = min(trials, key=lambda trial: trial["seconds"])["tile"]
        BEST_TILES.write_text(json.dumps(best, indent=2))
    return run(peer, job, n, best[key])
