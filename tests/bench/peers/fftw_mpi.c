/* FFTW's distributed transform of a complex cube, with a measured plan and the result in natural order. */
#include "cube.h"

#include <fftw3-mpi.h> /* after complex.h, so that fftw_complex is C's own */

int main(int argc, char** argv) {
  parse(argc, argv);
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  int n = args.n, rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ptrdiff_t planes, first, room = fftw_mpi_local_size_3d(n, n, n, MPI_COMM_WORLD, &planes, &first);
  double complex *a = complexes(room), *b = result_for(a, room);

  if (!rank) fftw_import_wisdom_from_filename(wisdom_file(argv[0]));
  fftw_mpi_broadcast_wisdom(MPI_COMM_WORLD);
  fftw_plan plan =
      fftw_mpi_plan_dft_3d(n, n, n, a, b, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_MEASURE | FFTW_DESTROY_INPUT);
  fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
  if (!rank) fftw_export_wisdom_to_filename(wisdom_file(argv[0]));

  double seconds = 0;
  for (int run = 0; run < 2; run++) { /* the first warms up */
    fill(a, first, planes, n);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();
    fftw_execute(plan);
    MPI_Barrier(MPI_COMM_WORLD);
    seconds = now() - start;
  }

  double complex expected = expected_of(first, planes, n);
  MPI_Allreduce(MPI_IN_PLACE, &expected, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (!rank) check_and_report(seconds, b, expected);
  MPI_Finalize();
}
