"""Runs the drivers in peers/, each on two cores and at its best settings."""

import functools
import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "peers"
HOME = Path.home() / ".cache" / "tileyard" / "peers"
BEST_SETTINGS = HOME / "best-settings.json"

# The ranks talk through shared memory, and the launcher through loopback.
_MPIRUN = shlex.split(
    "mpirun.openmpi --allow-run-as-root -n 2 --bind-to core --stdin none "
    "--mca pml ob1 --mca btl self,vader --mca osc sm --mca oob_tcp_if_include lo"
)
_MPIRUN_TCP = shlex.split(
    "mpirun.openmpi --allow-run-as-root -n 2 --bind-to core --stdin none --mca pml ob1 "
    "--mca btl self,tcp --mca btl_tcp_if_include lo --mca osc pt2pt --mca oob_tcp_if_include lo"
)
# This launcher refuses to be kept to loopback. Its ranks too talk through shared memory.
_MPIRUN_OF_ELPA = [
    HOME / "conda/.pixi/envs/elpa/bin/mpirun",
    *shlex.split("--allow-run-as-root -n 2 --bind-to core --stdin none --mca pml ob1 --mca btl self,sm"),
]
_OPENMP = {"OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "true"}
_THREADED = {"OPENBLAS_NUM_THREADS": "2"}
_MKL = _OPENMP | {"MKL_NUM_THREADS": "2", "MKL_DYNAMIC": "false"}
# For peers that allocate by themselves. The drivers ask for huge pages for all other memory.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
_HPL = _HUGE_PAGES | {"LD_LIBRARY_PATH": str(HOME / "blas")}
_STARPU = {"STARPU_HOME": str(HOME), "STARPU_SILENT": "1"}
# Without GETBIND every rank puts its worker on core 0.
_STARPU_MPI = {"STARPU_NCPU": "1", "STARPU_WORKERS_GETBIND": "1"}

# The command, and what it adds to the environment.
_PEERS = {
    "dgemm": ([*_MPIRUN, HOME / "dgemm"], {}),
    "lapack": ([HOME / "lapack"], _THREADED),
    "lapack_qr": ([HOME / "lapack_qr"], _THREADED),
    "mkl": ([HOME / "mkl_lapack"], _MKL),
    "mkl_qr": ([HOME / "mkl_lapack_qr"], _MKL),
    "hpl": ([sys.executable, SOURCES / "hpl.py", *_MPIRUN, "hpcc"], _HPL),
    "cholmod": ([HOME / "cholmod"], _THREADED | {"OMP_WAIT_POLICY": "passive"}),
    "openmp": ([HOME / "openmp"], _OPENMP),
    "openmp_fibonacci": ([HOME / "openmp_fibonacci"], _OPENMP),
    "scalapack": ([*_MPIRUN, HOME / "scalapack"], {}),
    "lapack_spectra": ([HOME / "lapack_spectra"], _THREADED),
    "scalapack_spectra": ([*_MPIRUN, HOME / "scalapack_spectra"], {}),
    "elpa": ([*_MPIRUN_OF_ELPA, HOME / "elpa"], _HUGE_PAGES),
    "scipy_modes": ([sys.executable, SOURCES / "scipy_modes.py"], _THREADED),
    "mpi_shm": ([*_MPIRUN, HOME / "mpi_communication"], {}),
    "mpi_tcp": ([*_MPIRUN_TCP, HOME / "mpi_communication"], {}),
    "fftw_mpi": ([*_MPIRUN, HOME / "fftw_mpi"], {}),
    "fftw_threads": ([HOME / "fftw_threads"], {}),
    "numpy_sort": ([sys.executable, SOURCES / "numpy_sort.py"], {}),
    "starpu": ([HOME / "starpu"], _STARPU | {"STARPU_NCPU": "2"}),
    "starpu_mpi": ([*_MPIRUN, HOME / "starpu_mpi"], _STARPU | _STARPU_MPI),
    "dask": ([HOME / "dask/bin/python", SOURCES / "dask_tasks.py"], {}),
    "python_solve": ([sys.executable, SOURCES / "python_solve.py"], _THREADED),
    "dask_solve": ([HOME / "dask/bin/python", SOURCES / "python_solve.py"], {}),
    "dask_paging": ([HOME / "dask/bin/python", SOURCES / "dask_paging.py"], {}),
    "grpcio": ([sys.executable, SOURCES / "bare_grpcio.py"], {}),
}

_TASK_TILES = {"tile": (512, 256, 768, 1024)}
_SCALAPACK = {"tile": (64, 128, 256, 512), "PEERS_GRID_ROWS": ("1", "2")}
_MKL_KERNELS = {"LD_PRELOAD": ("", str(HOME / "mkl_any_vendor.so"))}
_SPECTRA = {"tile": (32, 16, 64), "PEERS_GRID_ROWS": ("1", "2")}
_ELPA = {"PEERS_STAGES": ("2", "1")} | _SPECTRA
_FFTW = {"PEERS_FFT_PLACE": ("in", "out")}
# Tasks that do next to nothing can be faster on one thread, which contends for no lock.
_OPENMP_THREADS = {"OMP_NUM_THREADS": ("2", "1")}
# What is tried for a peer and a job. A name in capitals is a variable of the environment.
_CHOICES = {
    ("starpu", "cholesky"): _TASK_TILES,
    ("starpu", "empty-cholesky"): {"STARPU_NCPU": ("2", "1"), "STARPU_SCHED": ("lws", "ws", "eager")},
    ("starpu_mpi", "cholesky"): {"PEERS_POLLER": ("yield", "10")} | _TASK_TILES,
    ("openmp", "cholesky"): _TASK_TILES,
    ("openmp", "empty-cholesky"): _OPENMP_THREADS,
    ("openmp_fibonacci", "fibonacci"): _OPENMP_THREADS,
    ("scalapack", "cholesky"): _SCALAPACK,
    ("scalapack", "lu"): _SCALAPACK,
    ("hpl", "lu"): {
        "tile": (192, 128, 256, 384),
        "PEERS_GRID_ROWS": ("1", "2"),
        "PEERS_LOOKAHEAD": ("1", "0"),
    },
    ("mkl", "cholesky"): _MKL_KERNELS,
    ("mkl", "lu"): _MKL_KERNELS,
    ("mkl_qr", "qr"): _MKL_KERNELS,
    **{("scalapack_spectra", job): _SPECTRA for job in ("eigh", "lowest", "values", "svd")},
    **{("elpa", job): _ELPA for job in ("eigh", "lowest", "values")},
    ("scipy_modes", "modes"): {"PEERS_FACTOR": ("symmetric", "default"), "OPENBLAS_NUM_THREADS": ("2", "1")},
    ("cholmod", "cholesky"): {"tile": (1, 2)},  # without and with its own OpenMP loops
    ("fftw_mpi", "fft"): _FFTW,
    ("fftw_threads", "fft"): _FFTW,
    # Some processors sort several times faster without AVX-512.
    ("numpy_sort", "sort"): {"NPY_DISABLE_CPU_FEATURES": ("", "X86_V4 AVX512_ICL AVX512_SPR")},
    ("python_solve", "scipy"): {"PEERS_ORDER": ("C", "F"), "PEERS_TRIANGLE": ("upper", "lower")},
    ("dask_solve", "dask"): {"tile": (1024, 2048)},
    **{("dask_paging", job): {"tile": (1024, 2048)} for job in ("product", "cholesky")},
}


@functools.cache
def processor():
    """With GCC's name for its design, since a virtual machine often hides the model."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    target = subprocess.check_output([os.environ["CC"], "-march=native", "-Q", "--help=target"], text=True)
    design = re.search(r"-march=\s+(\S+)", target)[1]
    return f"{next(names, platform.machine())} ({design})"


@functools.cache
def _install():
    digest = hashlib.sha256(os.environ["CONDA_PREFIX"].encode())
    for source in sorted(SOURCES.glob("*.*")):
        digest.update(source.read_bytes())
    stamp = HOME / "installed"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        subprocess.run([SOURCES / "setup.sh", HOME], stdout=sys.stderr, check=True)
        stamp.write_text(digest.hexdigest())


def run(peer, job, n, tile=1, **settings):
    """One run. The driver checks its own result."""
    _install()
    command, variables = _PEERS[peer]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "STARPU_NOPENCL": "0", "STARPU_NCUDA": "0"}
    arguments = [*command, job, str(n), str(min(tile, n))]
    return json.loads(subprocess.check_output(arguments, env=environment | variables | settings, timeout=900))


def _fastest_settings(peer, job, n, fixed):
    """Tries the values of one setting after another, each with the best of those before it."""

    @functools.cache
    def seconds(**settings):
        return run(peer, job, n, **fixed, **settings)["seconds"]

    best = {name: values[0] for name, values in _CHOICES[peer, job].items()}
    for name, values in _CHOICES[peer, job].items():
        best = min((best | {name: value} for value in values), key=lambda settings: seconds(**settings))
    return best


def run_at_best(peer, job, n, tuned_at=None, **fixed):
    """The first call on a machine searches the settings at size `tuned_at` or `n`, and remembers the best.

    `fixed` are further arguments of `run`, which it does not search.
    """
    tuned_at = tuned_at or n
    key = f"{peer} {job} {tuned_at} on {processor()}, of {_CHOICES[peer, job]}"
    best = json.loads(BEST_SETTINGS.read_text()) if BEST_SETTINGS.exists() else {}
    if key not in best:
        best[key] = _fastest_settings(peer, job, tuned_at, fixed)
        BEST_SETTINGS.write_text(json.dumps(best, indent=2))
    return run(peer, job, n, **fixed, **best[key]) | {"settings": best[key]}
