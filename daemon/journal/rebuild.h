// The backward slice of the log: the least that must be loaded and done again to have some arrays back on
// agents that hold nothing. It is pure.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

namespace tileyard {

// The contents of a storage after one upload or job. Jobs write in place, so a storage has many in turn.
struct StorageVersion {
  std::uint64_t storage = 0;
  std::int64_t version = 0;  // the number of that upload or job

  auto operator<=>(const StorageVersion&) const = default;
};

// An upload or a job that succeeded.
struct Derivation {
  std::vector<StorageVersion> inputs;
  std::vector<std::uint64_t> outputs;  // made, or changed in place; their version is its number
  bool repeatable = true;              // false if its spool file is gone, or a file that it read has changed
};

struct RebuildStep {
  enum class Kind : std::uint8_t { load, repeat, drop };

  Kind kind = Kind::load;
  std::vector<StorageVersion> arrays;  // to load from the checkpoint, or to drop
  std::int64_t entry = 0;              // to upload or run again
};

struct Rebuild {
  // To take one after another. An array is loaded just before its first use and dropped just after its last,
  // so at the end the agents hold what was needed and is not lost, and nothing else.
  std::vector<RebuildStep> steps;
  // Each needed array that cannot be had, with the number of the upload or job, its own or an ancestor's,
  // that is neither saved nor repeatable.
  std::map<StorageVersion, std::int64_t> lost;
  // The entries that the steps repeat, and the saved arrays that they load. All else can be forgotten.
  std::set<std::int64_t> repeated;
  std::set<StorageVersion> loaded;
};

// `log` is by number, which is the order in which the entries took effect on any one storage. If a step
// fails, take its array from `saved` or mark its entry, and plan again with what the agents hold by then as
// `present`.
// A `frugal` plan reads more and holds less: a saved array stays only if the very next entry reads it.
Rebuild plan_rebuild(const std::map<std::int64_t, Derivation>& log, const std::set<StorageVersion>& saved,
                     const std::set<StorageVersion>& needed, const std::set<StorageVersion>& present = {},
                     bool frugal = false);

}  // namespace tileyard
