/* FFTW's transform of a complex cube on two threads, with a measured plan. */
#include "cube.h"

int main(int argc, char** argv) {
  parse(argc, argv);
  if (!fftw_init_threads()) die("FFTW's threads did not start");
  fftw_plan_with_nthreads(2);
  int n = args.n;
  size_t room = (size_t)n * n * n;
  double complex *a = complexes(room), *b = result_for(a, room);

  fftw_import_wisdom_from_filename(wisdom_file(argv[0]));
  fftw_plan plan = fftw_plan_dft_3d(n, n, n, a, b, FFTW_FORWARD, FFTW_MEASURE | FFTW_DESTROY_INPUT);
  fftw_export_wisdom_to_filename(wisdom_file(argv[0]));

  double seconds = 0;
  for (int run = 0; run < 2; run++) { /* the first warms up */
    fill(a, 0, n, n);
    double start = now();
    fftw_execute(plan);
    seconds = now() - start;
  }
  check_and_report(seconds, b, expected_of(0, n, n));
}
