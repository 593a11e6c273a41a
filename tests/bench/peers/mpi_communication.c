/* One-sided operations and collectives on two MPI ranks, timed as ../plugins/communication.cc times ours.
 * JOB is one-sided or collectives, and N the most repeats. Prints the microseconds as a list. */
#include <mpi.h>

#include "driver.h"

enum { LARGEST = 1 << 20, PUT = 1 << 18 };

static int rank, figures;

static void print_median(const double* rounds, int repeats) {
  double a = rounds[1], b = rounds[2], c = rounds[3];
  double median = fmax(fmin(a, b), fmin(fmax(a, b), c));
  if (rank == 0) printf("%s%.6g", figures++ ? "," : "[", 1e6 * median / repeats);
}

/* The first of four rounds warms up. */
#define TIME(repeats, body)                     \
  do {                                          \
    double rounds[4];                           \
    for (int round = 0; round < 4; round++) {   \
      MPI_Barrier(MPI_COMM_WORLD);              \
      double start = now();                     \
      for (int i = 0; i < (repeats); i++) body; \
      MPI_Barrier(MPI_COMM_WORLD);              \
      rounds[round] = now() - start;            \
    }                                           \
    print_median(rounds, repeats);              \
  } while (0)

static void fill(double* data, int count, double value) {
  for (int i = 0; i < count; i++) data[i] = value;
}

static void require_all(const double* data, int count, double value) {
  for (int i = 0; i < count; i++)
    if (data[i] != value) die("wrong result");
}

static void put(const double* from, int count, MPI_Win window) {
  MPI_Put(from, count, MPI_DOUBLE, 1, 0, count, MPI_DOUBLE, window);
  MPI_Win_flush(1, window);
}

/* A get is complete once its value is here, so the cheaper flush will do. */
static double get(MPI_Win window) {
  double value;
  MPI_Get(&value, 1, MPI_DOUBLE, 1, 0, 1, MPI_DOUBLE, window);
  MPI_Win_flush_local(1, window);
  return value;
}

static void one_sided(void) {
  double *own, *source = doubles(PUT), sum = 0;
  MPI_Win window;
  MPI_Win_allocate(PUT * 8, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &window);
  fill(source, PUT, 3);
  MPI_Win_lock_all(0, window);
  int small = rank == 0 ? args.n : 0, large = small < 5000 ? (small + 9) / 10 : 500;
  TIME(small, put(&(double){i}, 1, window));
  TIME(small, sum += get(window));
  if (sum != 4.0 * small * (args.n - 1)) die("wrong result");
  TIME(large, put(source, PUT, window));
  MPI_Win_sync(window);
  if (rank == 1) require_all(own, PUT, 3);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void collectives(void) {
  double *in = doubles(2 * LARGEST), *out = doubles(2 * LARGEST);
  for (int n = 1; n <= LARGEST; n *= 4) {
    int repeats = 8 * LARGEST / n < args.n ? 8 * LARGEST / n : args.n;
    fill(in, 2 * n, rank + 1);
    fill(out, n, rank + 5);
    TIME(repeats, MPI_Bcast(out, n, MPI_DOUBLE, i % 2, MPI_COMM_WORLD));
    require_all(out, n, 5);
    TIME(repeats, MPI_Allreduce(in, out, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    require_all(out, n, 3);
    TIME(repeats, MPI_Alltoall(in, n, MPI_DOUBLE, out, n, MPI_DOUBLE, MPI_COMM_WORLD));
    require_all(out, n, 1);
    require_all(out + n, n, 2);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  parse(argc, argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  job_is("one-sided") ? one_sided() : collectives();
  if (rank == 0) puts("]");
  MPI_Finalize();
}
