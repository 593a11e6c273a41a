"""Every run that a row of the table needs, by name. Each returns a dict of figures."""

import signal
from dataclasses import dataclass
from functools import partial

import array_runs
import busy_runs
import cluster_runs
import competitors
import compressed_runs
import numpy_runs
import overhead_runs
import paging_runs
import python_runs
import recovery_runs
import routine_runs
import runtime_runs
import slurm_runs
import sparse_runs
import spectrum_runs
import team_runs

# Memory hardly varies, so one run of these does.
ONCE = {"memory_2x1", "memory_tcp", "memory_many_tasks", "memory_few_tasks", "upload_memory"}
ONCE |= {"sort_memory", "likelihoods", "peer_memory", "save", "eigh_memory"}
ONCE |= {"expression_memory", "covariance_memory", "chunked_upload", "paged_memory"}
ONCE |= {"compressed_memory", "doubled_compressed_memory", "largest_compressed_memory"}
# These take minutes, and their targets are multiples.
ONCE |= {"dense_covariance", "largest_compressed"}
ONCE |= {"small_pdgesvd", "scipy_modes", "dask_paged_product"}
# This only waits for a timer.
ONCE |= {"frozen_agent"}


@dataclass(frozen=True)
class Sizes:
    n: int = 8192
    large: int = 16384
    product: int = 6144
    dgemm: int = 4096
    qr_rows: int = 65536
    qr_cols: int = 1024
    counters: int = 100
    dask_counters: int = 25
    many_tasks: int = 10**7
    fibonacci: int = 30
    npy: int = 16384
    idle_seconds: float = 2
    likelihood_points: int = 4096
    likelihoods: int = 200
    recovered: int = 12288
    round_trips: int = 200


TOY_SIZES = Sizes(600, 800, 400, 200, 2000, 100, 20, 5, 10**5, 18, 500, 0.3, 400, 6, 600, 5)


def measurements(size):
    """In the order of a round, which puts each run next to its peers'."""
    bench, peer, tuned = routine_runs.bench, competitors.run, competitors.run_at_best

    def choleskys(job, n):
        def rival(name):
            return partial(tuned, name, "cholesky", n, tuned_at=size.n)

        return {
            f"lapack_{job}": partial(peer, "lapack", "cholesky", n),
            f"mkl_{job}": rival("mkl"),
            f"openmp_{job}": rival("openmp"),
            f"{job}_1x2": partial(bench, "1x2", "cholesky", n),
            f"starpu_{job}": rival("starpu"),
            f"starpu_mpi_{job}": rival("starpu_mpi"),
            f"scalapack_{job}": rival("scalapack"),
            f"{job}_tcp": partial(bench, "tcp", "cholesky", n),
            f"{job}_2x1": partial(bench, "2x1", "cholesky", n),
        }

    return {
        **choleskys("cholesky", size.n),
        "yaml_cholesky": partial(routine_runs.yaml_cholesky, size.n),
        "busy_cholesky_1x2": partial(busy_runs.cholesky, "1x2", size.n),
        "busy_cholesky_2x1": partial(busy_runs.cholesky, "2x1", size.n),
        **choleskys("large_cholesky", size.large),
        "dgemm": partial(peer, "dgemm", "gemm", size.dgemm),
        "gemm": partial(bench, "2x1", "gemm", size.product),
        "scalapack_lu": partial(tuned, "scalapack", "lu", size.n),
        "lu_partial": partial(routine_runs.pivoted_lu, "partial", size.n),
        "hpl_lu": partial(tuned, "hpl", "lu", size.n),
        "lu": partial(bench, "2x1", "lu", size.n),
        "lapack_lu": partial(peer, "lapack", "lu", size.n),
        "lu_tournament": partial(routine_runs.pivoted_lu, "tournament", size.n),
        "mkl_lu": partial(tuned, "mkl", "lu", size.n),
        "mkl_qr": partial(tuned, "mkl_qr", "qr", size.qr_rows, tile=size.qr_cols),
        "qr": partial(bench, "2x1", "qr", size.qr_rows, "--cols", size.qr_cols),
        "lapack_qr": partial(peer, "lapack_qr", "qr", size.qr_rows, size.qr_cols),
        "solve": partial(bench, "2x1", "solve", size.n),
        "refine": partial(bench, "2x1", "solve", size.n, "--refine"),
        "gauss_seidel_1x1": partial(bench, "1x1", "gauss-seidel", size.n),
        "gauss_seidel_2x1": partial(bench, "2x1", "gauss-seidel", size.n),
        "empty": partial(bench, "1x2", "empty-cholesky", size.counters),
        "starpu_empty": partial(tuned, "starpu", "empty-cholesky", size.counters),
        "empty_2x1": partial(bench, "2x1", "empty-cholesky", size.counters),
        "openmp_empty": partial(tuned, "openmp", "empty-cholesky", size.counters),
        "loop_nest": partial(runtime_runs.loop_nest, size.counters),
        "streamed": partial(runtime_runs.streamed_tasks, size.counters),
        "dask_empty": partial(peer, "dask", "empty-cholesky", size.dask_counters),
        "fibonacci": partial(runtime_runs.fibonacci, size.fibonacci),
        "openmp_fibonacci": partial(tuned, "openmp_fibonacci", "fibonacci", size.fibonacci),
        "one_task": runtime_runs.one_task_alone,
        "one_task_beside": partial(runtime_runs.one_task_beside_cholesky, size.n),
        "daemon_few_tasks": partial(runtime_runs.daemon_cost, 1000),
        "daemon_many_tasks": partial(runtime_runs.daemon_cost, size.many_tasks),
        "start": partial(runtime_runs.start_and_idle, size.idle_seconds),
        "slurm_start": slurm_runs.slurm_start,
        "upload_plain": partial(routine_runs.streamed_put, size.n, tls=False),
        "upload_tls": partial(routine_runs.streamed_put, size.n, tls=True),
        "numpy_load": partial(routine_runs.numpy_load, size.npy),
        "put": partial(routine_runs.put_npy, size.npy),
        "upload_memory": partial(routine_runs.upload_memory, size.npy),
        "scipy_solve": partial(tuned, "python_solve", "scipy", size.n, tuned_at=size.n // 2),
        "python_solve": partial(peer, "python_solve", "tileyard", size.n),
        "dask_solve": partial(tuned, "dask_solve", "dask", size.n),
        "likelihoods": partial(python_runs.likelihood_memory, size.likelihood_points, size.likelihoods),
        "bare_stream": partial(peer, "grpcio", "stream", size.npy),
        "python_stream": partial(python_runs.transfers, size.npy),
        "python_stream_unjournalled": partial(python_runs.transfers, size.npy, "--no-journal"),
        "python_local": partial(python_runs.transfers, size.npy, "--no-journal", "--data-root", "/dev/shm"),
        "numexpr": partial(numpy_runs.numexpr_expression, size.n * 125 // 128),
        "expression": partial(numpy_runs.expression, size.n * 125 // 128),
        "expression_memory": partial(numpy_runs.expression_memory, size.n * 125 // 128),
        "built_in_covariance": partial(numpy_runs.covariance, size.large, False),
        "python_covariance": partial(numpy_runs.covariance, size.large, True),
        "covariance_memory": partial(numpy_runs.covariance_memory, size.large),
        "numpy_gram": partial(numpy_runs.numpy_gram, size.product * 125 // 128),
        "gram": partial(numpy_runs.gram, size.product * 125 // 128),
        "small_sum": partial(numpy_runs.small_sum, size.round_trips),
        "chunked_upload": partial(numpy_runs.chunked_upload_memory, 2 * size.npy, size.npy),
        "tracing": partial(python_runs.tracing, size.n),
        "killed_agent": partial(recovery_runs.noticing, signal.SIGKILL),
        "frozen_agent": partial(recovery_runs.noticing, signal.SIGSTOP),
        "killed_cholesky": partial(recovery_runs.killed_cholesky, size.recovered, "--checkpoint-every", 2),
        "killed_cholesky_default": partial(recovery_runs.killed_cholesky, size.recovered),
        "checkpoint": partial(recovery_runs.checkpoint, size.recovered),
        "journal": partial(recovery_runs.journal_latency, size.round_trips),
        **cluster_runs.measurements(toy=size == TOY_SIZES),
        **overhead_runs.measurements(toy=size == TOY_SIZES),
        **array_runs.measurements(toy=size == TOY_SIZES),
        **team_runs.measurements(toy=size == TOY_SIZES),
        **sparse_runs.measurements(toy=size == TOY_SIZES),
        **spectrum_runs.measurements(toy=size == TOY_SIZES),
        **compressed_runs.measurements(toy=size == TOY_SIZES),
        **paging_runs.measurements(toy=size == TOY_SIZES),
        "memory_2x1": partial(routine_runs.cholesky_memory, "2x1", size.n),
        "memory_tcp": partial(routine_runs.cholesky_memory, "tcp", size.n),
        "memory_few_tasks": partial(runtime_runs.loop_memory, size.many_tasks // 100),
        "memory_many_tasks": partial(runtime_runs.loop_memory, size.many_tasks),
    }
