/* Tiled Cholesky on StarPU-MPI. */
#include <starpu_mpi.h>

#define INSERT(...) starpu_mpi_task_insert(MPI_COMM_WORLD, __VA_ARGS__, 0)
#include "starpu_cholesky.h"

static void sum(double* v, int n) { MPI_Allreduce(MPI_IN_PLACE, v, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

int main(int argc, char** argv) {
  parse(argc, argv);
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

  FOR_LOWER_TILES(i, j) starpu_data_unregister(H(i, j));
  starpu_mpi_shutdown();
  double error = residual(sum);
  if (!rank) report(seconds, "gflops", gigaflop(), error);
  MPI_Finalize();
}
