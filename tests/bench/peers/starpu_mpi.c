/* Tiled Cholesky on StarPU-MPI.
 *
 * Its thread that polls MPI expects a core to itself, and would take half of the worker's. With PEERS_POLLER
 * set to "yield", it gives way after each poll that finds nothing. With a number, it is that much nicer. */
#include <starpu_mpi.h>
#include <unistd.h>

#define INSERT(...) starpu_mpi_task_insert(MPI_COMM_WORLD, __VA_ARGS__, 0)
#include "starpu_cholesky.h"

static void sum(double* v, int n) { MPI_Allreduce(MPI_IN_PLACE, v, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static int poller_niceness;

/* StarPU polls by this call, which MPI lets a program wrap. On Linux each thread has its own niceness. */
int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  if (poller_niceness && nice(poller_niceness) == -1) die("cannot lower the polling thread's priority");
  poller_niceness = 0;
  return PMPI_Test(request, done, status);
}

int main(int argc, char** argv) {
  parse(argc, argv);
  const char* poller = getenv("PEERS_POLLER");
  if (!poller) die("set PEERS_POLLER to yield, or to a niceness");
  if (!strcmp(poller, "yield")) setenv("OMPI_MCA_mpi_yield_when_idle", "1", 1);
  poller_niceness = atoi(poller);
  int level;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char name[32]; /* Ranks that share a name race on StarPU's calibration files. */
  snprintf(name, sizeof name, "rank%d", rank);
  setenv("STARPU_HOSTNAME", name, 1);
  make_tiles();
  if (starpu_mpi_init_conf(&argc, &argv, 0, MPI_COMM_WORLD, NULL)) die("StarPU-MPI did not start");
  register_tiles();
  FOR_LOWER_TILES(i, j) starpu_mpi_data_register(H(i, j), (int64_t)i * nt + j, owner(i));
  starpu_mpi_barrier(MPI_COMM_WORLD);

  double start = now();
  for (int k = 0; k < nt; k++) {
    insert_step(k);
    for (int i = k; i < nt; i++) starpu_mpi_cache_flush(MPI_COMM_WORLD, H(i, k));
  }
  starpu_task_wait_for_all();
  starpu_mpi_barrier(MPI_COMM_WORLD);
  double seconds = now() - start;

  if (poller_niceness && nt > 1) die("StarPU-MPI does not poll by MPI_Test");
  FOR_LOWER_TILES(i, j) starpu_data_unregister(H(i, j));
  starpu_mpi_shutdown();
  double error = residual(sum);
  if (!rank) report(seconds, "gflops", gigaflop(), error);
  MPI_Finalize();
}
