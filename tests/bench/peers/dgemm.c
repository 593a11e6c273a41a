/* The limit: each rank multiplies matrices of its own on one thread, all at once, and their rates are added.
 * MPI only pins the processes and starts them together. The product repeats for at least half a second. */
#include <mpi.h>

#include "block_cyclic.h"

/* An idle core would leave its share of the cache, the memory and the power to a slower one. */
static void stay_busy_until_all_are_done(int n, const double* a, const double* b, double* scratch) {
  int done = 0, w = n < 512 ? n : 512;
  MPI_Request barrier;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  while (!done) {
    dgemm_("N", "N", &w, &w, &n, &ONE, a, &n, b, &n, &ZERO, scratch, &w);
    MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  parse(argc, argv);
  MPI_Init(&argc, &argv);
  int n = args.n, calls = 0, rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  distribute(0, 1, 0, 1, 1);
  double *a = local_matrix(general), *b = local_matrix(transposed), *c = local_matrix(NULL);
  double* scratch = doubles(512 * 512);
  warm_up();

  MPI_Barrier(MPI_COMM_WORLD);
  double start = now();
  do {
    dgemm_("N", "N", &n, &n, &n, &ONE, a, &n, b, &n, &ONE, c, &n);
    calls++;
  } while (now() - start < 0.5 && calls < 10000);
  double products_per_s = calls / (now() - start);
  stay_busy_until_all_are_done(n, a, b, scratch);

  for (size_t i = 0; i < (size_t)n * n; i++) c[i] /= calls;
  double sums[] = {products_per_s, residual(c, NULL, NULL)};
  MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (!rank) report(ranks / sums[0], "gflops", ranks * gigaflop(), sums[1]);
  MPI_Finalize();
}
