/* Tiled Cholesky on StarPU. */
#define INSERT(...) starpu_task_insert(__VA_ARGS__, 0)
#include "starpu_cholesky.h"

int main(int argc, char** argv) {
  parse(argc, argv);
  make_tiles();
  if (starpu_init(NULL)) die("StarPU did not start");
  register_tiles();

  double start = now();
  for (int k = 0; k < nt; k++) insert_step(k);
  starpu_task_wait_for_all();
  double seconds = now() - start;

  FOR_LOWER_TILES(i, j) starpu_data_unregister(H(i, j));
  starpu_shutdown();
  check_and_report(seconds);
}
