/* dpotrf or dgetrf on the whole matrix. */
#include "block_cyclic.h"

int main(int argc, char** argv) {
  parse(argc, argv);
  int n = args.n, info = 0, *pivots = malloc(n * sizeof *pivots);
  distribute(0, 1, 0, 1, 1);
  double* m = local_matrix(job_is("cholesky") ? spd : general);
  warm_up();

  double start = now();
  if (job_is("cholesky"))
    dpotrf_("L", &n, m, &n, &info);
  else
    dgetrf_(&n, &n, m, &n, pivots, &info);
  double seconds = now() - start;

  if (info) die("factorization failed");
  report(seconds, "gflops", gigaflop(), residual(m, pivots, NULL));
}
