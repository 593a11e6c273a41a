// How an agent starts afresh without leaving its launcher: it executes its own program again. That stops
// every kernel at once, and leaves no partition, key or endpoint that an old peer could use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tileyard {

// What one life of an agent knows of the one before.
struct Inheritance {
  struct Crash {
    std::int64_t job = 0;
    std::string kernel;
    std::string message;
  };

  std::string identity;
  bool restarted = false;
  double daemon_patience = 0;  // seconds to wait for a daemon that has gone; 0 if none will come
  std::optional<Crash> crash;
  std::vector<int> plugin_copies;  // descriptors that stay open from life to life, or -1
};

// Call first, before any thread starts.
Inheritance inherit(char** argv);
// What the next life is to be told. Call before the two below, and not beside them.
void bequeath(const Inheritance& inheritance);

// From any thread.
[[noreturn]] void restart();
// From now on, a fatal signal or a call of `exit` while a thread is at work for a job leads to a restart.
void outlive_crashes();

}  // namespace tileyard
