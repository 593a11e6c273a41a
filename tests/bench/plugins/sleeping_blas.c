/* Preloaded into agents, it stands for the BLAS and LAPACK calls of the factorisations of doubles. Each only
 * sleeps for as long as its flops would take, so that two cores can play a cluster. The results are wrong. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FLOPS_A_SECOND 2e9
/* A shorter sleep would be much too long, so it is owed until the next. */
#define SHORTEST_SLEEP 150e-6
enum { kLeft = 141 };

static __thread double owed, slept;

static double seconds_of(struct timespec time) { return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec; }

static struct timespec time_of(double seconds) {
  return (struct timespec){(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
}

static double read_clock(clockid_t clock) {
  struct timespec time;
  syscall(SYS_clock_gettime, clock, &time);
  return seconds_of(time);
}

static int work(double flops) {
  owed += flops / FLOPS_A_SECOND;
  if (owed < SHORTEST_SLEEP) return 0;
  const struct timespec time = time_of(owed);
  const double start = read_clock(CLOCK_MONOTONIC);
  nanosleep(&time, NULL);
  const double passed = read_clock(CLOCK_MONOTONIC) - start;
  owed -= passed;
  slept += passed;
  return 0;
}

/* The simulator times kernels by the thread's own clock. */
int __clock_gettime(clockid_t clock, struct timespec* time); /* NOLINT(bugprone-reserved-identifier) */
int clock_gettime(clockid_t clock, struct timespec* time) {
  if (clock != CLOCK_THREAD_CPUTIME_ID) return __clock_gettime(clock, time);
  *time = time_of(read_clock(clock) + slept);
  return 0;
}

/* For a core that it does not know, Tileyard uses none of its own kernels. */
const char* openblas_get_corename(void) { return "Sleeping"; }

/* Only the leading parameters are declared. */
void cblas_dgemm(int order, int trans_a, int trans_b, int m, int n, int k) { work(2.0 * m * n * k); }
void cblas_dsyrk(int order, int uplo, int trans, int n, int k) { work(1.0 * n * n * k); }
void cblas_dtrsm(int order, int side, int uplo, int trans, int diag, int m, int n) {
  work(1.0 * m * n * (side == kLeft ? m : n));
}
void cblas_dtrmm(int order, int side, int uplo, int trans, int diag, int m, int n) {
  cblas_dtrsm(order, side, uplo, trans, diag, m, n);
}
int LAPACKE_dgetrf_work(int order, int m, int n, double* a, int lda, int* pivots) {
  for (int k = 0; k < m && k < n; ++k) pivots[k] = k + 1;
  return work(1.0 * m * n * n);
}
int LAPACKE_dgeqrt_work(int order, int m, int n) { return work(2.0 * m * n * n); }
int LAPACKE_dgemqrt_work(int order, char side, char trans, int m, int n, int k) {
  return work(2.0 * (2 * m - k) * n * k);
}
int LAPACKE_dtpqrt2_work(int order, int m, int n) { return work(2.0 * m * n * n); }
