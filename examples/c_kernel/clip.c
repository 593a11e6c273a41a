/* A kernel in plain C.
 *
 *   cc -O2 -shared -fPIC -I kernels/sdk examples/c_kernel/clip.c -o clip.so
 */
#include <stddef.h>
#include <tileyard/abi.h>

static int clip(ty_task* task, const ty_argument* arguments) {
  const ty_tile* tile = arguments[0].tiles;
  const double low = arguments[1].real;
  const double high = arguments[2].real;
  if (low > high) return task->host->fail_task(task, TY_INVALID_INPUT, 0, "low must not exceed high");
  double* x = tile->data;
  for (int64_t k = 0; k < tile->rows * tile->cols; ++k) {
    if (x[k] < low) x[k] = low;
    if (x[k] > high) x[k] = high;
  }
  return 0;
}

TY_EXPORT int32_t tileyard_abi_version(void) { return TY_ABI_VERSION; }

TY_EXPORT int tileyard_plugin(const ty_host* host, ty_registry* registry) {
  return host->add_kernel(registry, "clip(X: inout tile<float64>, low: real = 0, high: real = 1)",
                          "Limits every element to an interval.", clip, NULL);
}
