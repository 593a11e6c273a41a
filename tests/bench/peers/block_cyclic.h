/* One process's share of a block-cyclic matrix, and the checks of the library peers.
 * A plain LAPACK matrix is the case of a 1 x 1 grid. */
#pragma once
#include "driver.h"

static int local_rows, local_cols, *global_row, *global_col;

static inline int* my_indices(int me, int processes, int block, int* count) {
  int* index = malloc(args.n * sizeof *index);
  *count = 0;
  for (int i = 0; i < args.n; i++)
    if (i / block % processes == me) index[(*count)++] = i;
  return index;
}

static inline void distribute(int my_row, int grid_rows, int my_col, int grid_cols, int block) {
  global_row = my_indices(my_row, grid_rows, block, &local_rows);
  global_col = my_indices(my_col, grid_cols, block, &local_cols);
}

/* Runs `body` on each local element `a` = matrix[row][col]. */
#define FOR_ELEMENTS(matrix, body)                     \
  for (int c = 0; c < local_cols; c++)                 \
    for (int r = 0; r < local_rows; r++) {             \
      int row = global_row[r], col = global_col[c];    \
      double* a = &matrix[r + (size_t)c * local_rows]; \
      body;                                            \
    }

static inline double* local_matrix(entry_fn* f) {
  double* m = doubles((size_t)local_rows * local_cols);
  if (f) FOR_ELEMENTS(m, *a = f(row, col, args.n));
  return m;
}

/* Collective. `m` holds L, LU (with all n 1-based pivots) or general * transposed.
 * `sum` adds a vector up over all ranks; NULL in a single process. */
static inline double residual(double* m, const int* pivots, void (*sum)(double*, int)) {
  int n = args.n;
  double *x = probe(n), *y = doubles(n), *z = doubles(n), *want;
  if (job_is("cholesky")) {
    FOR_ELEMENTS(m, if (row >= col) y[col] += *a * x[row]);
    if (sum) sum(y, n);
    FOR_ELEMENTS(m, if (row >= col) z[row] += *a * y[col]);
    want = apply_spd(n, x);
  } else if (job_is("lu")) {
    FOR_ELEMENTS(m, if (row <= col) y[row] += *a * x[col]);
    if (sum) sum(y, n);
    FOR_ELEMENTS(m, if (row >= col) z[row] += (row == col ? 1 : *a) * y[col]);
    want = apply(general, n, x);
    for (int i = 0; i < n; i++) {
      double moved = want[i];
      want[i] = want[pivots[i] - 1], want[pivots[i] - 1] = moved;
    }
  } else {
    FOR_ELEMENTS(m, z[row] += *a * x[col]);
    want = apply(general, n, apply(transposed, n, x));
  }
  if (sum) sum(z, n);
  return distance(n, z, want);
}
