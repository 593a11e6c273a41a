/* FFTW's own distributed transform of a complex cube: in place, measured plan, result in natural order. */
#include <complex.h>
#include <fftw3-mpi.h>
#undef I /* driver.h has its own */
#include "driver.h"

static double complex element(int plane, int k) { return CMPLX(general(plane, k, 1), general(plane, k, 2)); }

static void fill(double complex* a, int first, int planes, int n) {
  for (int i = 0; i < planes; i++)
    for (int k = 0; k < n * n; k++) a[(size_t)i * n * n + k] = element(first + i, k);
}

int main(int argc, char** argv) {
  parse(argc, argv);
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  int n = args.n, rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ptrdiff_t planes, first, room = fftw_mpi_local_size_3d(n, n, n, MPI_COMM_WORLD, &planes, &first);
  double complex* a = (double complex*)doubles(2 * room);

  /* Planning is not timed. Its result is kept beside the program, so that only the first run waits. */
  char wisdom[4096];
  snprintf(wisdom, sizeof wisdom, "%s.wisdom", argv[0]);
  if (!rank) fftw_import_wisdom_from_filename(wisdom);
  fftw_mpi_broadcast_wisdom(MPI_COMM_WORLD);
  fftw_plan plan = fftw_mpi_plan_dft_3d(n, n, n, a, a, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_MEASURE);
  fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
  if (!rank) fftw_export_wisdom_to_filename(wisdom);

  double seconds = 0;
  for (int run = 0; run < 2; run++) { /* the first warms up */
    fill(a, first, planes, n);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();
    fftw_execute(plan);
    MPI_Barrier(MPI_COMM_WORLD);
    seconds = now() - start;
  }

  /* Element (0, 1, 2) by its definition. */
  double complex *roots = (double complex*)doubles(2 * n), expected = 0;
  for (int k = 0; k < n; k++) roots[k] = cexp(CMPLX(0, -2 * M_PI * k / n));
  for (int i = 0; i < planes; i++)
    for (int k = 0; k < n * n; k++) expected += element(first + i, k) * roots[(k / n + 2 * (k % n)) % n];
  MPI_Allreduce(MPI_IN_PLACE, &expected, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  double points = (double)n * n * n;
  if (!rank) report(seconds, "gflops", 5e-9 * points * log2(points), cabs(a[n + 2] - expected) / points);
  MPI_Finalize();
}
