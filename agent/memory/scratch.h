// Where on its node an agent puts the tiles that do not fit in memory.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>

namespace tileyard {

struct Scratch {
  std::string directory;  // empty if there is none
  std::int64_t budget = 0;
};

// A `named` directory is made if need be, and may be on any file system. Otherwise it is the first of
// SLURM_TMPDIR and TMPDIR that is on a local disk, or else the one with most room of /tmp, /var/tmp and
// `fallback`. Without a `budget`, the `agents` of the host share half of what is free there.
absl::StatusOr<Scratch> choose_scratch(const std::string& named, std::optional<std::int64_t> budget,
                                       const std::string& fallback, int agents);

}  // namespace tileyard
