// Which parts of an address range are free.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <cstdint>
#include <optional>

namespace tileyard {

// Best fit, and of equals the lowest. Not thread-safe.
class FreeRanges {
 public:
  std::optional<std::int64_t> take(std::int64_t bytes);
  bool has(std::int64_t bytes) const { return !by_size_.empty() && by_size_.rbegin()->first >= bytes; }
  // Merges with free neighbours, but not across `begin` or `end`.
  void give(std::int64_t offset, std::int64_t bytes, std::int64_t begin, std::int64_t end);
  // Takes the free range that starts at `offset`, whole.
  void remove(std::int64_t offset);
  const auto& by_offset() const { return by_offset_; }

 private:
  absl::btree_map<std::int64_t, std::int64_t> by_offset_;
  absl::btree_set<std::pair<std::int64_t, std::int64_t>> by_size_;
};

}  // namespace tileyard
