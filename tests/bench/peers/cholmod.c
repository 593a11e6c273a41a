/* CHOLMOD's supernodal Cholesky of the 7-point Laplacian on an N x N x N grid. The clock covers the ordering
 * by METIS, the analysis and the factorisation. TILE 1 turns off CHOLMOD's own OpenMP loops, which compete
 * with the threads of BLAS, and any other leaves them on. */
#include <omp.h>
#include <suitesparse/cholmod.h>

#include "driver.h"

static cholmod_sparse* laplacian(int side, cholmod_common* common) {
  int n = side * side * side, count = 0;
  cholmod_sparse* a = cholmod_allocate_sparse(n, n, 4 * (size_t)n, 1, 1, -1, CHOLMOD_REAL, common);
  int *starts = a->p, *rows = a->i;
  double* values = a->x;
  for (int j = 0; j < n; j++) {
    starts[j] = count;
    rows[count] = j, values[count++] = 6;
    for (int axis = 0, stride = 1; axis < 3; axis++, stride *= side)
      if (j / stride % side < side - 1) rows[count] = j + stride, values[count++] = -1;
  }
  starts[n] = count;
  return a;
}

int main(int argc, char** argv) {
  parse(argc, argv);
  if (args.tile == 1) omp_set_max_active_levels(0);
  cholmod_common common;
  cholmod_start(&common);
  common.nmethods = 1;
  common.method[0].ordering = CHOLMOD_METIS;
  common.supernodal = CHOLMOD_SUPERNODAL;
  cholmod_sparse* a = laplacian(args.n, &common);

  warm_up();

  double start = now();
  cholmod_factor* l = cholmod_analyze(a, &common);
  if (!l || !cholmod_factorize(a, l, &common) || common.status != CHOLMOD_OK) die("factorization failed");
  double seconds = now() - start;

  int n = a->nrow;
  cholmod_dense *x = cholmod_zeros(n, 1, CHOLMOD_REAL, &common), *b = cholmod_copy_dense(x, &common);
  memcpy(x->x, probe(n), n * sizeof(double));
  cholmod_sdmult(a, 0, (double[]){1, 0}, (double[]){0, 0}, x, b, &common);
  cholmod_dense* solved = cholmod_solve(CHOLMOD_A, l, b, &common);
  report(seconds, "per_s", 1, distance(n, solved->x, x->x));
}
