/* Shared by every C driver: test matrices, clock, residual check and the JSON line.
 * All matrices are float64 and column-major. */
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* Fortran BLAS/LAPACK, so that one source links against any vendor's library. */
typedef const int* I;
typedef const double* D;
typedef const char* S;
void dgemm_(S, S, I, I, I, D, D, I, D, I, D, double*, I);
void dsyrk_(S, S, I, I, D, D, I, D, double*, I);
void dtrsm_(S, S, S, S, I, I, D, D, I, double*, I);
void dpotrf_(S, I, double*, I, int*);
void dgetrf_(I, I, double*, I, int*, int*);
__attribute__((weak)) char* openblas_get_config(void);

static const double ONE = 1, MINUS_ONE = -1, ZERO = 0;

static inline void die(const char* why) {
  fprintf(stderr, "error: %s\n", why);
  exit(1);
}

static inline double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

/* Zeroed, already faulted in, and on huge pages where the kernel allows. Never freed. */
static inline double* doubles(size_t count) {
  size_t page = count < (1 << 18) ? 64 : 2 << 20, bytes = (count * 8 / page + 1) * page;
  double* p = aligned_alloc(page, bytes);
  if (!p) die("out of memory");
  if (page > 64) madvise(p, bytes, MADV_HUGEPAGE);
  return memset(p, 0, bytes);
}

/* Starts the library's threads and buffers before the clock. */
static inline void warm_up(void) {
  int w = 512;
  double* warm = doubles(2 * w * w);
  dgemm_("N", "N", &w, &w, &w, &ONE, warm, &w, warm, &w, &ZERO, warm + w * w, &w);
}

/* Matrices are functions of (row, column), so a check needs no second copy of the input. */
typedef double entry_fn(int i, int j, int n);

/* Uniform in [-0.5, 0.5). Not diagonally dominant: LU really has to pivot. */
static inline double general(int i, int j, int n) {
  uint64_t h = (((uint64_t)i << 32 | (uint32_t)j) + n) * 0x9e3779b97f4a7c15u;
  h = (h ^ h >> 32) * 0xd6e8feb86659fd93u;
  h = (h ^ h >> 32) * 0xd6e8feb86659fd93u;
  return (int64_t)(h >> 11) * 0x1p-53 - 0.5;
}
static inline double transposed(int i, int j, int n) { return general(j, i, n); }
/* The lower triangle of a positive definite matrix. No Cholesky reads the other. */
static inline double spd(int i, int j, int n) { return i == j ? n : i > j ? general(i, j, n) : 0; }

/* Every check multiplies one probe vector by the computed result and by the input. */
static inline double* probe(int n) {
  double* x = doubles(n);
  for (int i = 0; i < n; i++) x[i] = 1 + general(i, -1, n);
  return x;
}

static inline double* apply(entry_fn* f, int n, const double* x) {
  double* y = doubles(n);
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) y[i] += f(i, j, n) * x[j];
  return y;
}

static inline double* apply_spd(int n, const double* x) {
  double* y = doubles(n);
  for (int j = 0; j < n; j++) {
    double mirrored = spd(j, j, n) * x[j];
    for (int i = j + 1; i < n; i++) {
      double a = spd(i, j, n);
      y[i] += a * x[j], mirrored += a * x[i];
    }
    y[j] += mirrored;
  }
  return y;
}

static inline double distance(int n, const double* got, const double* want) {
  double error = 0, size = 0;
  for (int i = 0; i < n; i++) {
    error += (got[i] - want[i]) * (got[i] - want[i]);
    size += want[i] * want[i];
  }
  return sqrt(error / size);
}

/* Drivers are all called as: DRIVER JOB N TILE */
static struct {
  const char* job;
  int n, tile;
  double tolerance; /* of the residual */
} args;

static inline void parse(int argc, char** argv) {
  if (argc != 4) die("usage: DRIVER JOB N TILE");
  args.job = argv[1], args.n = atoi(argv[2]), args.tile = atoi(argv[3]);
  args.tolerance = strcmp(args.job, "lu") ? 1e-12 : 1e-9;
}
static inline int job_is(const char* name) { return !strcmp(args.job, name); }

static inline double gigaflop(void) {
  return 1e-9 * args.n * args.n * args.n * (job_is("gemm") ? 2 : job_is("lu") ? 2. / 3 : 1. / 3);
}

static inline void report(double seconds, const char* unit, double work, double residual) {
  if (!(residual < args.tolerance)) { /* also refuses NaN */
    fprintf(stderr, "error: wrong result, residual %g\n", residual);
    exit(1);
  }
  printf(
      "{\"job\":\"%s\",\"n\":%d,\"tile\":%d,\"seconds\":%.6g,\"%s\":%.6g,"
      "\"residual\":%.1e,\"blas\":\"%s\"}\n",
      args.job, args.n, args.tile, seconds, unit, work / seconds, residual,
      openblas_get_config ? openblas_get_config() : "not OpenBLAS");
}
