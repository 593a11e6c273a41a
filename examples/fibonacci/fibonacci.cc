// Recursive Fibonacci with a subtask for each call, and no cut-off: it measures spawn and join alone.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/fibonacci/fibonacci.cc -o fibonacci.so
#include <tileyard/subtasks.h>

using tileyard::Index;
using tileyard::Task;

static Index fib(Task task, Index n) {
  if (n < 2) return n;
  Index a = 0;
  Index b = 0;
  tileyard::Group group(task);
  group.spawn([task, n, &a] { a = fib(task, n - 1); });
  group.spawn([task, n, &b] { b = fib(task, n - 2); });
  group.join();
  return a + b;
}

void fibonacci(Task task, tileyard::Tile<std::int64_t> result, Index n) {
  if (n < 0 || n > 92) throw tileyard::invalid_input("n must be from 0 to 92, but it is ", n);
  result[0] = fib(task, n);
}
TILEYARD_KERNEL(fibonacci, .parameters = "R, n",
                .summary = "Sets the first element to the nth Fibonacci number.");
