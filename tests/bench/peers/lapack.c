/* One BLAS/LAPACK call on the whole matrix. gemm repeats for at least half a second. */
#include "block_cyclic.h"

int main(int argc, char** argv) {
  parse(argc, argv);
  int n = args.n, info = 0, calls = 0, *pivots = malloc(n * sizeof *pivots);
  distribute(0, 1, 0, 1, 1);
  double* m = local_matrix(job_is("cholesky") ? spd : job_is("lu") ? general : NULL);
  double* a = job_is("gemm") ? local_matrix(general) : NULL;
  double* b = job_is("gemm") ? local_matrix(transposed) : NULL;

  warm_up();

  double start = now();
  do {
    if (job_is("cholesky"))
      dpotrf_("L", &n, m, &n, &info);
    else if (job_is("lu"))
      dgetrf_(&n, &n, m, &n, pivots, &info);
    else
      dgemm_("N", "N", &n, &n, &n, &ONE, a, &n, b, &n, &ONE, m, &n);
    calls++;
  } while (job_is("gemm") && now() - start < 0.5 && calls < 10000);
  double seconds = (now() - start) / calls;

  if (info) die("factorization failed");
  if (calls > 1)
    for (size_t i = 0; i < (size_t)n * n; i++) m[i] /= calls;
  report(seconds, "gflops", gigaflop(), residual(m, pivots, NULL));
}
