// How a program that has used gRPC ends.
#pragma once

#include <cstdio>
#include <cstdlib>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace tileyard {

// Runs no exit handlers. gRPC shuts down in threads of its own, which nobody can wait for, and the libraries'
// handlers would free what those still use.
[[noreturn]] inline void end_process(int code) {
  (void)std::fflush(nullptr);
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
  std::_Exit(code);
}

}  // namespace tileyard
