// Makes a job long without making it costly.
#include <tileyard/kernel.h>

#include <chrono>
#include <thread>

namespace tileyard {
namespace {

void nap(Tile<double> /*x*/, double milliseconds) {
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(milliseconds));
}
TILEYARD_KERNEL(nap);

}  // namespace
}  // namespace tileyard
