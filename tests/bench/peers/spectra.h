/* The jobs of the peers for eigenvalues and singular values, and their checks. "eigh" wants all pairs,
 * "lowest" the lowest fifth of them, "values" no vectors, and "svd" all triplets. */
#pragma once
#include "block_cyclic.h"

/* Adds a vector up over all ranks; NULL in a single process. */
typedef void sum_fn(double*, int);

/* Its spectrum has no clusters, so divide and conquer deflates little. */
static inline double symmetric(int i, int j, int n) { return i > j ? general(i, j, n) : general(j, i, n); }

static inline int wanted(void) { return job_is("lowest") ? args.n / 5 : args.n; }

/* The first `wanted()` columns of the matrix, or with `transpose` their transpose, times x. */
static inline double* times(double* m, int transpose, const double* x, sum_fn* sum) {
  double* y = doubles(args.n);
  int k = wanted();
  FOR_ELEMENTS(m, if (col < k) y[transpose ? col : row] += *a * x[transpose ? row : col]);
  if (sum) sum(y, args.n);
  return y;
}

static inline double* scaled(const double* values, const double* x) {
  double* y = doubles(args.n);
  for (int i = 0; i < wanted(); i++) y[i] = values[i] * x[i];
  return y;
}

static inline double loss_of_orthogonality(double* m, sum_fn* sum) {
  double* x = probe(args.n);
  return distance(wanted(), times(m, 1, times(m, 0, x, sum), sum), x);
}

/* The values must add up to the trace, and their squares to those of the elements. */
static inline double values_residual(const double* values) {
  long double trace = 0, squares = 0, sum = 0, sum_of_squares = 0;
  for (int j = 0; j < args.n; j++) {
    for (int i = 0; i < args.n; i++) squares += symmetric(i, j, args.n) * symmetric(i, j, args.n);
    trace += symmetric(j, j, args.n), sum += values[j], sum_of_squares += values[j] * values[j];
  }
  return fabsl(sum - trace) / sqrtl(squares) + fabsl(sum_of_squares / squares - 1);
}

/* Collective. A V x = V diag(values) x, and V'V x = x. */
static inline double eigh_residual(const double* values, double* v, sum_fn* sum) {
  if (job_is("values")) return values_residual(values);
  if (job_is("lowest") && !(values[wanted() - 1] < 0)) die("these are not the lowest values");
  double* x = probe(args.n);
  double* got = apply(symmetric, args.n, times(v, 0, x, sum));
  return distance(args.n, got, times(v, 0, scaled(values, x), sum)) + loss_of_orthogonality(v, sum);
}

/* Collective. U diag(values) V' x = A x, with U and V orthogonal. */
static inline double svd_residual(const double* values, double* u, double* vt, sum_fn* sum) {
  double* x = probe(args.n);
  double* got = times(u, 0, scaled(values, times(vt, 0, x, sum)), sum);
  return distance(args.n, got, apply(general, args.n, x)) + loss_of_orthogonality(u, sum) +
         loss_of_orthogonality(vt, sum);
}

/* The vectors of MRRR are orthogonal only to a large multiple of n times the precision. */
static inline void report_spectrum(double seconds, double residual) {
  args.tolerance = 1e-9;
  report(seconds, "per_s", 1, residual);
}
