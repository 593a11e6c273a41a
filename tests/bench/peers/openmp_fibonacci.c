/* Recursive Fibonacci with an OpenMP task for each call and no cut-off, as in examples/fibonacci. */
#include "driver.h"

static int64_t fib(int n) {
  if (n < 2) return n;
  int64_t a, b;
#pragma omp task shared(a)
  a = fib(n - 1);
#pragma omp task shared(b)
  b = fib(n - 2);
#pragma omp taskwait
  return a + b;
}

int main(int argc, char** argv) {
  parse(argc, argv);
  int64_t got = 0, want = 0, next = 1;
  double seconds = 0;
#pragma omp parallel
#pragma omp single
  {
    double start = now();
    got = fib(args.n);
    seconds = now() - start;
  }
  for (int i = 0; i < args.n; i++) next += want, want = next - want;
  report(seconds, "tasks_per_s", 2. * next - 1, got != want);
}
