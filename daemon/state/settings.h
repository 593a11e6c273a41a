#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/state/strand.h"

namespace tileyard {

// What a cluster is started with.
struct Settings {
  std::int32_t agents = 1;
  std::string provider;  // the fastest if empty
  std::vector<std::string> data_roots;
  Seconds patience{10};
  Seconds startup_timeout{60};
  std::optional<Seconds> idle_timeout;
  // Takes a line for the operator. Called within a turn, so it must not block.
  std::function<void(const std::string&)> log = [](const std::string&) {};
};

}  // namespace tileyard
