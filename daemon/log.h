#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>

namespace tileyard {

// A function that adds a line to the file at `path`, and shows it on a terminal or in systemd's journal. It
// never waits for the disk: when that falls behind, the oldest lines are lost. Any thread may call it. The
// log is complete once the last copy of the function is destroyed.
absl::StatusOr<std::function<void(const std::string&)>> open_log(const std::string& path);

}  // namespace tileyard
