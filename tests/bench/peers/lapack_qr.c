/* dgeqrf on a matrix of N rows, and as many columns as the argument TILE says. */
#include "driver.h"

void dgeqrf_(I, I, double*, I, double*, double*, I, int*);

int main(int argc, char** argv) {
  parse(argc, argv);
  int m = args.n, n = args.tile, info = 0, query = -1;
  double *a = doubles((size_t)m * n), *tau = doubles(n), best;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < m; i++) a[i + (size_t)j * m] = general(i, j, m);
  dgeqrf_(&m, &n, a, &m, tau, &best, &query, &info);
  int room = best;
  double* work = doubles(room);
  warm_up();

  double start = now();
  dgeqrf_(&m, &n, a, &m, tau, work, &room, &info);
  double seconds = now() - start;
  if (info) die("factorization failed");

  /* R'R x = A'A x */
  double *x = probe(n), *ax = doubles(m), *rx = doubles(n), *want = doubles(n), *got = doubles(n);
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < m; i++) ax[i] += general(i, j, m) * x[j];
    for (int i = 0; i <= j; i++) rx[i] += a[i + (size_t)j * m] * x[j];
  }
  for (int j = 0; j < n; j++) {
    for (int i = 0; i < m; i++) want[j] += general(i, j, m) * ax[i];
    for (int i = 0; i <= j; i++) got[j] += a[i + (size_t)j * m] * rx[i];
  }
  report(seconds, "gflops", 2e-9 * n * n * (m - n / 3.), distance(n, got, want));
}
