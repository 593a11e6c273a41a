// A result whose file cannot be written stays in the cluster.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

namespace tileyard {

// A label of an output with a file: nobody has a use for it if that cannot be written.
inline constexpr const char* kTransientLabel = "tileyard-transient";

// What the cluster calls a job's output whose file could not be written, such as "job7-F-LU" for the key
// "F.LU".
inline std::string unwritten_name(std::int64_t job, std::string key) {
  constexpr std::size_t kLongestKey = 150;
  std::ranges::replace(key, '.', '-');
  return "job" + std::to_string(job) + "-" + key.substr(0, kLongestKey);
}

}  // namespace tileyard
