// A routine whose calls a test can change without a new build, by the variable STEP.
#include <tileyard/kernel.h>
#include <tileyard/routine.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#ifndef FACTOR
#define FACTOR 1
#endif

namespace tileyard {
namespace {

// It crawls for as long as the file `hold` is in the home directory.
void add_one(Tile<double> a, double step) {
  if (access((std::string(std::getenv("HOME")) + "/hold").c_str(), F_OK) == 0) usleep(20'000);
  a(0, 0) += FACTOR * step;
}
TILEYARD_KERNEL(add_one);

void add_often(Flow& flow, const InPlace& a, Index times) {
  static const Kernel kernel("add_one");
  const char* step = std::getenv("STEP");
  for (Index k = 0; k < times; ++k) {
    flow.call(kernel, a(0, 0), step != nullptr ? std::stod(step) : 1.0);
    flow.report("sum", flow.read<double>(a, 0, 0, 0));
  }
}
TILEYARD_ROUTINE(add_often, .parameters = "A, times");

void add_own_pid(Flow& flow, const InPlace& a) {
  static const Kernel kernel("add_one");
  flow.call(kernel, a(0, 0), static_cast<double>(getpid()));
}
TILEYARD_ROUTINE(add_own_pid, .parameters = "A");

}  // namespace
}  // namespace tileyard
