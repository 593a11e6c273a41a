/* Tiled lower Cholesky: storage, the four kernels and the check, for the task runtimes.
 *
 * In the job empty-cholesky, N is the number of tiles per side and a tile is one counter. A task
 * adds 1 to its output, or spoils it if an input was not final, so a broken order is caught. */
#pragma once
#include "driver.h"

static int nt, empty;
static double** tiles;
#define TILE(i, j) tiles[(size_t)(i) * nt + (j)]

/* Tile rows are dealt round the processes. Another's tiles are null. */
static int rank = 0, ranks = 1;
static inline int owner(int i) { return i % ranks; }

/* Rows of tile row i; the last one is short when TILE does not divide N. */
static inline int extent(int i) { return i < nt - 1 ? args.tile : args.n - i * args.tile; }

#define FOR_LOWER_TILES(i, j)  \
  for (int i = 0; i < nt; i++) \
    for (int j = 0; j <= i; j++)

/* Runs `body` on each of this process's elements `a` = A[row][col] of the lower triangle. */
#define FOR_ELEMENTS(body)                                         \
  FOR_LOWER_TILES(ti, tj)                                          \
  for (int c = 0; TILE(ti, tj) && c < extent(tj); c++)             \
    for (int r = ti == tj ? c : 0, ld = extent(ti); r < ld; r++) { \
      int row = ti * args.tile + r, col = tj * args.tile + c;      \
      double* a = &TILE(ti, tj)[r + (size_t)c * ld];               \
      body;                                                        \
    }

static inline size_t tile_room(int i, int j) { return ((size_t)extent(i) * extent(j) + 7) / 8 * 8; }

static inline void make_tiles(void) {
  empty = job_is("empty-cholesky");
  nt = (args.n + args.tile - 1) / args.tile;
  tiles = calloc((size_t)nt * nt, sizeof *tiles);
  if (!tiles) die("out of memory");
  size_t room = 0;
  FOR_LOWER_TILES(i, j) if (owner(i) == rank) room += tile_room(i, j);
  double* next = doubles(room);
  FOR_LOWER_TILES(i, j) if (owner(i) == rank) TILE(i, j) = next, next += tile_room(i, j);
  if (!empty) FOR_ELEMENTS(*a = spd(row, col, args.n));
}

static inline void count(double a, double b, double* out) { *out = a == *out + 1 && b == a ? a : NAN; }
static inline void potrf(int m, double* a) {
  int info = 0;
  if (empty)
    ++*a;
  else
    dpotrf_("L", &m, a, &m, &info);
  if (info) die("dpotrf failed");
}
static inline void trsm(int m, int k, const double* l, double* b) {
  if (empty)
    count(*l, *l, b);
  else
    dtrsm_("R", "L", "T", "N", &m, &k, &ONE, l, &k, b, &m);
}
static inline void syrk(int m, int k, const double* a, double* c) {
  if (empty)
    count(*a, *a, c);
  else
    dsyrk_("L", "N", &m, &k, &MINUS_ONE, a, &m, &ONE, c, &m);
}
static inline void gemm(int m, int n, int k, const double* a, const double* b, double* c) {
  if (empty)
    count(*a, *b, c);
  else
    dgemm_("N", "T", &m, &n, &k, &MINUS_ONE, a, &m, b, &n, &ONE, c, &m);
}

/* Collective. `sum` adds a vector up over all processes; NULL in a single one. */
static inline double residual(void (*sum)(double*, int)) {
  int n = args.n;
  double *x = probe(n), *y = doubles(n), *z = doubles(n);
  FOR_ELEMENTS(y[col] += *a * x[row]);
  if (sum) sum(y, n);
  FOR_ELEMENTS(z[row] += *a * y[col]);
  if (sum) sum(z, n);
  return distance(n, z, apply_spd(n, x));
}

static inline void check_and_report(double seconds) {
  int n = args.n;
  if (empty) {
    double wrong = 0;
    FOR_LOWER_TILES(i, j) wrong += *TILE(i, j) != j + 1;
    report(seconds, "tasks_per_s", n * (n + 1.) * (n + 2.) / 6, wrong);
    return;
  }
  report(seconds, "gflops", gigaflop(), residual(NULL));
}
