/* The complex cube that both FFTW drivers transform, and the check of the result. */
#pragma once
#include <complex.h>
#include <fftw3.h>
#undef I /* driver.h has its own */
#include "driver.h"

static inline double complex* complexes(size_t count) { return (double complex*)doubles(2 * count); }

/* Where the result goes: over the input, or into another array if PEERS_FFT_PLACE is "out". */
static inline double complex* result_for(double complex* input, size_t count) {
  const char* place = getenv("PEERS_FFT_PLACE");
  return place && !strcmp(place, "out") ? complexes(count) : input;
}

/* Planning is not timed. Its result is kept beside the program, so that only the first run waits. */
static inline const char* wisdom_file(const char* program) {
  static char path[4096];
  snprintf(path, sizeof path, "%s.wisdom", program);
  return path;
}

static inline double complex element(int plane, int k) {
  return CMPLX(general(plane, k, 1), general(plane, k, 2));
}

static inline void fill(double complex* a, int first, int planes, int n) {
  for (int i = 0; i < planes; i++)
    for (int k = 0; k < n * n; k++) a[(size_t)i * n * n + k] = element(first + i, k);
}

/* What these planes add to element (0, 1, 2) of the transform, by its definition. */
static inline double complex expected_of(int first, int planes, int n) {
  double complex *roots = complexes(n), sum = 0;
  for (int k = 0; k < n; k++) roots[k] = cexp(CMPLX(0, -2 * M_PI * k / n));
  for (int i = 0; i < planes; i++)
    for (int k = 0; k < n * n; k++) sum += element(first + i, k) * roots[(k / n + 2 * (k % n)) % n];
  return sum;
}

static inline void check_and_report(double seconds, const double complex* result, double complex expected) {
  double points = (double)args.n * args.n * args.n;
  report(seconds, "gflops", 5e-9 * points * log2(points), cabs(result[args.n + 2] - expected) / points);
}
