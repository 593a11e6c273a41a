"""The rows of the tables, and their targets. A figure is named as "MEASUREMENT.KEY"."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """Holds if ours divided by the best of `peers` is at least, or at most, `ratio`."""

    at_least: bool
    ratio: float
    # A figure's name or a plain number, by what the table calls it.
    peers: dict[str, str | float]


def at_least(ratio, peers):
    return Target(True, ratio, peers)


def at_most(ratio, peers):
    return Target(False, ratio, peers)


def either(*targets):
    return targets


class Row:
    """It is met if all of its demands are. A demand is a target, or `either` of several."""

    def __init__(self, name, work, figure, unit, *demands):
        self.name, self.work, self.figure, self.unit = name, work, figure, unit
        self.demands = [(demand,) if isinstance(demand, Target) else demand for demand in demands]
        peers = [peer for demand in self.demands for target in demand for peer in target.peers.values()]
        self.needs = {figure.partition(".")[0] for figure in [figure, *peers] if isinstance(figure, str)}


def _ahead_of_each_peer(job):
    peers = {"StarPU": "starpu", "StarPU-MPI": "starpu_mpi", "OpenMP tasks": "openmp"}
    peers |= {"threaded LAPACK": "lapack", "MKL": "mkl", "ScaLAPACK": "scalapack"}
    return [at_least(1, {name: f"{peer}_{job}.gflops"}) for name, peer in peers.items()]


def _faster(ratio, peers):
    return [at_least(ratio, {name: f"{measurement}.per_s"}) for name, measurement in peers.items()]


# Both cores running dgemm at once.
LIMIT = {"the limit": "dgemm.gflops"}
LU_PEERS = {"threaded LAPACK": "lapack", "MKL": "mkl", "ScaLAPACK": "scalapack", "HPL": "hpl"}
AHEAD_IN_LU = [at_least(1.1, {name: f"{peer}_lu.gflops"}) for name, peer in LU_PEERS.items()]
STARPU_EMPTY = {"StarPU": "starpu_empty.tasks_per_s"}
OPENMP_EMPTY = {"OpenMP tasks": "openmp_empty.tasks_per_s"}
ALLOWANCE = "1.3 x arrays + 100 MiB a process"

# fmt: off
ROWS = [
    Row("cholesky-8192-1x2", "Cholesky 8192, 1 agent x 2 cores", "cholesky_1x2.gflops", "GFLOP/s",
        *_ahead_of_each_peer("cholesky")),
    Row("cholesky-8192-2x1", "Cholesky 8192", "cholesky_2x1.gflops", "GFLOP/s",
        *_ahead_of_each_peer("cholesky")),
    Row("cholesky-8192-tcp", "Cholesky 8192 over tcp", "cholesky_tcp.gflops", "GFLOP/s",
        at_least(0.95, {"shared memory": "cholesky_2x1.gflops"})),
    Row("cholesky-8192-busy", "Cholesky 8192, a busy process on one core", "busy_cholesky_2x1.gflops",
        "GFLOP/s", at_least(0.95, {"1 agent x 2 cores": "busy_cholesky_1x2.gflops"})),
    Row("cholesky-8192-yaml", "Cholesky 8192 from YAML", "yaml_cholesky.gflops", "GFLOP/s",
        at_least(0.97, {"built-in": "cholesky_2x1.gflops"})),
    Row("cholesky-16384-1x2", "Cholesky 16384, 1 agent x 2 cores", "large_cholesky_1x2.gflops", "GFLOP/s",
        *_ahead_of_each_peer("large_cholesky"), at_least(0.95, LIMIT)),
    Row("cholesky-16384-2x1", "Cholesky 16384", "large_cholesky_2x1.gflops", "GFLOP/s",
        *_ahead_of_each_peer("large_cholesky")),
    Row("cholesky-16384-limit", "Cholesky 16384", "large_cholesky_2x1.gflops", "GFLOP/s",
        at_least(0.95, LIMIT)),
    Row("cholesky-16384-tcp", "Cholesky 16384 over tcp", "large_cholesky_tcp.gflops", "GFLOP/s",
        at_least(0.93, {"shared memory": "large_cholesky_2x1.gflops"})),
    Row("lu", "Pivoted LU 8192", "lu.gflops", "GFLOP/s", *AHEAD_IN_LU,
        either(at_least(1.25, {"ScaLAPACK": "scalapack_lu.gflops"}), at_least(0.9, LIMIT))),
    Row("lu-partial", "LU 8192, partial pivoting", "lu_partial.gflops", "GFLOP/s", *AHEAD_IN_LU),
    Row("lu-tournament", "LU 8192, tournament pivoting", "lu_tournament.gflops", "GFLOP/s", *AHEAD_IN_LU),
    Row("gemm", "Product 6144", "gemm.gflops", "GFLOP/s", at_least(0.95, LIMIT)),
    Row("qr", "QR 65536 x 1024", "qr.gflops", "GFLOP/s",
        at_least(1.4, {"threaded LAPACK": "lapack_qr.gflops"}), at_least(1.4, {"MKL": "mkl_qr.gflops"})),
    Row("refine-speed", "solve --refine 8192", "refine.gflops", "GFLOP/s",
        at_least(1.5, {"double precision": "solve.gflops"})),
    Row("refine-residual", "Its backward error", "refine.residual", "",
        at_most(2, {"double precision": "solve.residual"})),
    Row("gauss-seidel", "Gauss-Seidel 8192 x 8192", "gauss_seidel_2x1.gflops", "GFLOP/s",
        at_least(1.7, {"one core": "gauss_seidel_1x1.gflops"})),
    Row("sparse-product", "Sparse 16614 x 16614 times 4480 columns", "sparse_product.gflops", "GFLOP/s",
        at_least(1.7, {"scipy.sparse": "scipy_sparse_product.gflops"})),
    Row("sparse-cholesky", "Sparse Cholesky of a 50^3 Laplacian", "sparse_cholesky.per_s", "per s",
        at_least(0.7, {"CHOLMOD": "cholmod.per_s"})),
    Row("eigh-all", "All eigenpairs, order 6000", "eigh_all.per_s", "per s",
        *_faster(1.05, {"ELPA": "elpa_all", "pdsyevd": "pdsyevd_all"}),
        *_faster(0.9, {"dsyevd": "dsyevd_all"})),
    Row("eigh-lowest", "The lowest 20% of them", "eigh_lowest.per_s", "per s",
        *_faster(1.2, {"ELPA": "elpa_lowest", "pdsyevd": "pdsyevd_all", "pdsyevr": "pdsyevr_lowest",
                       "dsyevd": "dsyevd_all", "dsyevr": "dsyevr_lowest"})),
    Row("eigh-values", "All values, and no vectors", "eigh_values.per_s", "per s",
        *_faster(1.2, {"ELPA": "elpa_values", "pdsyevr": "pdsyevr_values", "dsyevd": "dsyevd_values",
                       "dsyevr": "dsyevr_values"})),
    Row("eigh-memory", "Peak memory of eigh 6000, with its input and output", "eigh_memory.mib", "MiB",
        at_most(4, {"the matrix": "eigh_memory.matrix_mib"})),
    Row("eigsh-dense-1200", "The lowest 1200 pairs of 6000 by eigsh", "eigsh_lowest.seconds", "s",
        at_most(1.1, {"eigh": "eigh_lowest.seconds"})),
    Row("eigsh-dense-61", "The lowest 61", "eigsh_some.seconds", "s",
        at_most(1.1, {"eigh": "eigh_some.seconds"})),
    Row("eigsh-dense-few", "The lowest 6", "eigsh_few.seconds", "s",
        at_most(2, {"eigh": "eigh_few.seconds"})),
    Row("eigsh-sparse", "The lowest 10 modes of a 50^3 Laplacian", "modes.per_s", "per s",
        *_faster(3, {"SciPy's eigsh": "scipy_modes"})),
    Row("svd-6000", "SVD 6000", "svd.per_s", "per s", *_faster(0.9, {"dgesdd": "dgesdd"})),
    Row("svd-3000", "SVD 3000", "small_svd.per_s", "per s",
        *_faster(0.9, {"dgesdd": "small_dgesdd"}), *_faster(8, {"pdgesvd": "small_pdgesvd"})),
    Row("fft", "3-D FFT 256^3, complex128", "fft.gflops", "GFLOP/s",
        at_least(1, {"FFTW-MPI": "fftw_mpi.gflops"}), at_least(1, {"threaded FFTW": "fftw_threads.gflops"})),
    Row("sort-speed", "Sort of 10^8 int64", "sort.keys_per_s", "keys/s",
        at_least(1.3, {"numpy.sort": "numpy_sort.keys_per_s"})),
    Row("sort-memory", "Peak memory of a sort of 10^8 int64, with its input", "sort_memory.mib", "MiB",
        at_most(2.2, {"the array": "sort_memory.array_mib"})),
    Row("sort-nas", "Sort of the NAS integer keys, class B", "nas_sort_2x1.keys_per_s", "keys/s",
        at_least(1.5, {"one core": "nas_sort_1x1.keys_per_s"})),
    Row("small-tiles", "Cholesky 4096 at tile 64, 1 agent x 2 cores", "small_tiles.gflops", "GFLOP/s",
        at_least(1.7, {"StarPU": "starpu_small_tiles.gflops"}),
        at_least(1.1, {"OpenMP tasks": "openmp_small_tiles.gflops"})),
    Row("tasks-builtin-1x2", "Empty tasks, 1 agent x 2 cores", "empty.tasks_per_s", "tasks/s",
        at_least(10, STARPU_EMPTY), at_least(2, OPENMP_EMPTY)),
    Row("tasks-builtin-2x1", "Empty tasks", "empty_2x1.tasks_per_s", "tasks/s",
        at_least(1, OPENMP_EMPTY)),
    Row("tasks-loops", "The same from a loop nest, 1 agent x 2 cores", "loop_nest.tasks_per_s", "tasks/s",
        at_least(3, STARPU_EMPTY)),
    Row("tasks-streamed", "Empty tasks streamed over gRPC", "streamed.tasks_per_s", "tasks/s",
        at_least(200, {"Dask": "dask_empty.tasks_per_s"})),
    Row("metg-1x2", "Smallest stencil task at 50% efficiency, 1 agent x 2 cores", "metg_1x2.us", "µs",
        at_most(1, {"limit": 2})),
    Row("metg-2x1", "The same on two agents", "metg_2x1.us", "µs", at_most(1, {"limit": 10})),
    Row("pruning-routine", "Passing over another agent's task, in a routine", "pruning.routine_ns", "ns",
        at_most(1, {"limit": 20})),
    Row("pruning-workflow", "The same in a workflow", "pruning.workflow_ns", "ns", at_most(1, {"limit": 60})),
    Row("fibonacci", "Fibonacci 30, a task a call, 1 agent x 2 cores", "fibonacci.seconds", "s",
        at_most(1, {"OpenMP tasks": "openmp_fibonacci.seconds"})),
    Row("team-put-shm", "8-byte put and a memory barrier, shared memory", "team_one_sided_shm.put_us", "µs",
        at_most(1, {"Open MPI": "mpi_one_sided_shm.put_us"})),
    Row("team-get-shm", "8-byte get and a memory barrier", "team_one_sided_shm.get_us", "µs",
        at_most(1, {"Open MPI": "mpi_one_sided_shm.get_us"})),
    Row("team-bandwidth-shm", "2 MiB put", "team_one_sided_shm.gb_per_s", "GB/s",
        at_least(0.95, {"Open MPI": "mpi_one_sided_shm.gb_per_s"})),
    Row("team-collectives-shm", "Broadcast, allreduce, exchange, 8 B to 8 MiB",
        "team_collectives_shm.us", "µs", at_most(1, {"Open MPI": "mpi_collectives_shm.us"})),
    Row("team-put-tcp", "8-byte put to completion, tcp", "team_one_sided_tcp.put_us", "µs",
        at_most(1, {"Open MPI": "mpi_one_sided_tcp.put_us"})),
    Row("team-get-tcp", "8-byte get", "team_one_sided_tcp.get_us", "µs",
        at_most(1, {"Open MPI": "mpi_one_sided_tcp.get_us"})),
    Row("team-bandwidth-tcp", "2 MiB put", "team_one_sided_tcp.gb_per_s", "GB/s",
        at_least(0.95, {"Open MPI": "mpi_one_sided_tcp.gb_per_s"})),
    Row("team-collectives-tcp", "Broadcast, allreduce, exchange, 8 B to 8 MiB",
        "team_collectives_tcp.us", "µs", at_most(1, {"Open MPI": "mpi_collectives_tcp.us"})),
    Row("team-gups-eager", "A GUPS update by get and put, eager futures", "team_gups.eager_ns", "ns",
        at_most(1.5, {"raw pointers": "team_gups.raw_ns"})),
    Row("team-gups-deferred", "The same, deferred futures", "team_gups.deferred_ns", "ns",
        at_most(1.5, {"raw pointers": "team_gups.raw_ns"})),
    Row("team-gups-atomic", "An atomic GUPS update, eager futures", "team_gups.atomic_eager_ns", "ns",
        at_most(1.5, {"raw pointers": "team_gups.atomic_raw_ns"})),
    Row("team-gups-prefetched", "By get and put, prefetching", "team_gups.eager_prefetched_ns", "ns",
        at_most(1.5, {"raw pointers, prefetching": "team_gups.raw_prefetched_ns"})),
    Row("team-gups-prefetched-atomic", "Atomic, prefetching", "team_gups.atomic_eager_prefetched_ns", "ns",
        at_most(1.5, {"raw pointers, prefetching": "team_gups.atomic_raw_prefetched_ns"})),
    Row("latency-alone", "A one-task job", "one_task.ms", "ms",
        at_most(1, {"2 ms + the journal's fsync": "one_task.allowed_ms"})),
    Row("latency-beside", "A one-task job beside Cholesky 8192", "one_task_beside.ms", "ms",
        at_most(1, {"one of its tasks + 5 ms": "one_task_beside.allowed_ms"})),
    Row("daemon-cpu", "Daemon CPU for 10^7 tasks in loops", "daemon_many_tasks.cpu_ms", "ms",
        at_most(1, {"10^3 tasks": "daemon_few_tasks.cpu_ms"})),
    Row("daemon-bytes", "Bytes replicated for them", "daemon_many_tasks.bytes", "B",
        at_most(1.05, {"10^3 tasks": "daemon_few_tasks.bytes"})),
    Row("start-up", "up", "start.seconds", "s", at_most(1, {"limit": 1})),
    Row("start-idle", "Idle CPU of all processes", "start.idle_percent", "% of a core",
        at_most(1, {"limit": 1})),
    Row("fabric-idle", "Idle CPU of an agent whose provider cannot sleep", "idle_polling.percent",
        "% of a core", at_most(1, {"limit": 1})),
    Row("fabric-peer", "Memory for each peer, over rxm", "peer_memory.kib", "KiB",
        at_most(1, {"limit": 200})),
    Row("save-pieces", "Mean write, saving 2 GiB from 8 agents", "save.mib_a_write", "MiB",
        at_least(1, {"limit": 1})),
    Row("slurm-start", "From an allocation's start to ready, 3 nodes", "slurm_start.seconds", "s",
        at_most(1, {"limit": 3})),
    Row("tls-upload", "Upload of 512 MiB through TLS", "upload_tls.gb_per_s", "GB/s",
        at_least(0.6, {"without TLS": "upload_plain.gb_per_s"})),
    Row("load-speed", "put of a 2 GiB .npy", "put.gb_per_s", "GB/s",
        at_least(0.7, {"numpy.load": "numpy_load.gb_per_s"})),
    Row("load-memory", "Client's or daemon's peak, uploading it", "upload_memory.mib", "MiB",
        at_most(1, {"limit": 200})),
    Row("memory-shared", "Peak memory, Cholesky 8192", "memory_2x1.mib", "MiB",
        at_most(1, {ALLOWANCE: "memory_2x1.allowed_mib"})),
    Row("memory-tcp", "Peak memory, Cholesky 8192 over tcp", "memory_tcp.mib", "MiB",
        at_most(1, {ALLOWANCE: "memory_tcp.allowed_mib"})),
    Row("memory-tasks", "Peak memory, 10^7 tasks", "memory_many_tasks.mib", "MiB",
        at_most(1.2, {"10^5 tasks": "memory_few_tasks.mib"})),
    Row("python-solve-scipy", "Positive definite solve 8192, NumPy to NumPy", "python_solve.seconds", "s",
        at_most(1.4, {"scipy.linalg.solve": "scipy_solve.seconds"})),
    Row("python-solve-dask", "Positive definite solve 8192, NumPy to NumPy", "python_solve.gflops", "GFLOP/s",
        at_least(1.5, {"Dask": "dask_solve.gflops"})),
    Row("python-likelihood", "Peak memory, 200 likelihoods of 4096 points", "likelihoods.mib", "MiB",
        at_most(1, {"1.3 x a triangle + the processes' own": "likelihoods.allowed_mib"})),
    Row("python-likelihood-flat", "The same", "likelihoods.mib", "MiB",
        at_most(1.02, {"the first 100": "likelihoods.first_half_mib"})),
    Row("python-transfer-up", "Upload of 2 GiB from Python", "python_stream.up_gb_per_s", "GB/s",
        at_least(0.8, {"bare grpcio": "bare_stream.up_gb_per_s"})),
    Row("python-transfer-down", "Its download", "python_stream.down_gb_per_s", "GB/s",
        at_least(0.8, {"bare grpcio": "bare_stream.down_gb_per_s"})),
    Row("python-transfer-memory", "The client's extra memory for them", "python_stream.extra_mib", "MiB",
        at_most(1, {"limit": 200})),
    Row("python-transfer-local-up", "The upload, skipping the stream", "python_local.up_gb_per_s", "GB/s",
        at_least(1, {"the stream": "python_stream_unjournalled.up_gb_per_s"})),
    Row("python-transfer-local-down", "The download, skipping it", "python_local.down_gb_per_s", "GB/s",
        at_least(1, {"the stream": "python_stream_unjournalled.down_gb_per_s"})),
    Row("numpy-expression", "exp(-x*x/2) * cos(x) + 1, 8000 x 8000", "expression.per_s", "per s",
        *_faster(1.3, {"numexpr": "numexpr"})),
    Row("numpy-expression-memory", "The memory that it adds", "expression_memory.mib", "MiB",
        at_most(1.05, {"the result": "expression_memory.result_mib"})),
    Row("numpy-kernel", "Matérn 3/2 in Python, 16384 points", "python_covariance.seconds", "s",
        at_most(1.5, {"built-in": "built_in_covariance.seconds"})),
    Row("numpy-kernel-memory", "The memory that it adds", "covariance_memory.mib", "MiB",
        at_most(1.01, {"built-in": "covariance_memory.built_in_mib"})),
    Row("numpy-gram", "a @ a.T, 6000 x 6000", "gram.per_s", "per s", *_faster(1, {"NumPy": "numpy_gram"})),
    Row("numpy-small", "(s + 1).sum() of 8 elements, on ty.local", "small_sum.ms", "ms",
        at_most(4, {"an empty call": "small_sum.empty_ms"})),
    Row("numpy-chunked", "The client's peak, uploading 4 GiB from zarr or Dask", "chunked_upload.mib", "MiB",
        at_most(1, {"limit": 300})),
    Row("paging-product", "Product 16384, in a quarter of its memory", "paged_product.per_s", "per s",
        *_faster(0.85, {"in memory": "resident_product"}), *_faster(2, {"Dask": "dask_paged_product"})),
    Row("paging-cholesky", "Cholesky 16384, likewise", "paged_cholesky.per_s", "per s",
        *_faster(0.85, {"in memory": "resident_cholesky"}), *_faster(2, {"Dask": "dask_paged_cholesky"})),
    Row("paging-cholesky-reads", "What it reads from disk", "paged_cholesky.read_mib", "MiB",
        at_most(3, {"n³ / (3 √(2M)) words": "paged_cholesky.least_mib"})),
    Row("paging-cholesky-disk", "Its disk's rate while that is busy", "paged_cholesky.disk_gb_per_s", "GB/s",
        at_least(0.5, {"dd, direct": "disk.gb_per_s"})),
    Row("paging-cholesky-memory", "Its peak memory", "paged_memory.mib", "MiB",
        at_most(1, {"the budget + 100 MiB a process": "paged_memory.allowed_mib"})),
    Row("paging-lu", "LU 12288, in a quarter of its memory", "paged_lu.per_s", "per s",
        *_faster(0.75, {"in memory": "resident_lu"})),
    Row("paging-qr", "QR 12288, likewise", "paged_qr.per_s", "per s",
        *_faster(0.75, {"in memory": "resident_qr"})),
    Row("compressed-32768", "From 32,768 points to the factor, tol 1e-9", "compressed.per_s", "per s",
        *_faster(10, {"dense": "dense_covariance"})),
    Row("compressed-32768-memory", "The memory that a likelihood adds", "compressed_memory.added_mib", "MiB",
        at_most(1 / 8, {"a dense triangle": "compressed_memory.dense_mib"})),
    Row("compressed-65536", "From 65,536 points to the factor", "doubled_compressed.per_s", "per s",
        at_least(20, {"dense, extrapolated": "dense_covariance.doubled_per_s"}),
        *_faster(1.8, {"one core": "doubled_compressed_1x1"})),
    Row("compressed-65536-memory", "The memory that a likelihood adds", "doubled_compressed_memory.added_mib",
        "MiB", at_most(1 / 15, {"a dense triangle": "doubled_compressed_memory.dense_mib"})),
    Row("compressed-250000", "A likelihood of 250,000 points", "largest_compressed.whole_seconds", "s",
        at_most(1, {"65,536 points, grown as n^2.2": "doubled_compressed.grown_seconds"})),
    Row("compressed-250000-memory", "Its peak memory", "largest_compressed_memory.mib", "MiB",
        at_most(1, {"limit": 8192})),
    Row("compressed-rough", "16,384 points in 8 dimensions, which do not compress",
        "rough_compressed.seconds", "s", at_most(1.3, {"dense": "rough_dense.seconds"})),
    Row("recovery-killed", "Noticing a killed agent", "killed_agent.seconds", "s", at_most(1, {"limit": 1})),
    Row("recovery-frozen", "Noticing a frozen agent", "frozen_agent.seconds", "s", at_most(1, {"limit": 15})),
    Row("recovery-cholesky", "Cholesky 12288, 1 of 3 agents killed half way, a checkpoint every 2 s",
        "killed_cholesky.seconds", "s", at_most(1.8, {"undisturbed": "killed_cholesky.undisturbed_seconds"})),
    Row("recovery-default", "The same with no checkpoint yet", "killed_cholesky_default.seconds", "s",
        at_most(1.8, {"undisturbed": "killed_cholesky_default.undisturbed_seconds"})),
    Row("checkpoint", "A checkpoint of 12288 x 12288", "checkpoint.gb_per_s", "GB/s",
        at_least(0.7, {"dd with fsync": "checkpoint.dd_gb_per_s"}),
        at_least(0.7, {"dd, direct": "checkpoint.direct_dd_gb_per_s"})),
    Row("journal-alone", "A one-task job with the journal", "journal.ms", "ms",
        at_most(1, {"without it + one fsync": "journal.allowed_ms"})),
    Row("journal-shared", "Each such job, from 16 clients at once", "journal.together_ms", "ms",
        at_most(1, {"without it + half an fsync": "journal.allowed_together_ms"})),
    Row("tracing", "Cholesky 8192 at tile 256, traced", "tracing.seconds", "s",
        at_most(1.02, {"untraced": "tracing.untraced_seconds"})),
]

# The rows that a user chooses by. They go to docs/performance.md, and all others to README.md in this folder.
DOZEN = ["cholesky-8192-2x1", "cholesky-8192-tcp", "lu", "gemm", "qr", "sparse-cholesky", "fft", "sort-speed",
         "tasks-builtin-1x2", "latency-alone", "memory-shared", "python-solve-scipy"]

# What a user could run instead. Anything else in a target is a limit, a ceiling or Tileyard itself.
PEERS = {"StarPU", "StarPU-MPI", "OpenMP tasks", "threaded LAPACK", "MKL", "ScaLAPACK", "HPL", "CHOLMOD",
         "FFTW-MPI", "threaded FFTW", "numpy.sort", "numpy.load", "scipy.sparse", "scipy.linalg.solve",
         "Dask", "Open MPI", "ELPA", "pdsyevd", "pdsyevr", "pdgesvd", "dsyevd", "dsyevr", "dgesdd",
         "SciPy's eigsh", "numexpr", "NumPy"}
# fmt: on
