// A kernel that takes its agent down.
#include <tileyard/kernel.h>

#include <csignal>

namespace tileyard {
namespace {

void crash(Tile<double> /*x*/) { (void)std::raise(SIGSEGV); }
TILEYARD_KERNEL(crash);

}  // namespace
}  // namespace tileyard
