#include "core/store/free_ranges.h"

namespace tileyard {

std::optional<std::int64_t> FreeRanges::take(std::int64_t bytes) {
  const auto fit = by_size_.lower_bound(std::pair<std::int64_t, std::int64_t>(bytes, 0));
  if (fit == by_size_.end()) return std::nullopt;
  const auto [size, offset] = *fit;
  remove(offset);
  if (size > bytes) give(offset + bytes, size - bytes, offset + bytes, offset + size);
  return offset;
}

void FreeRanges::give(std::int64_t offset, std::int64_t bytes, std::int64_t begin, std::int64_t end) {
  if (const auto after = by_offset_.find(offset + bytes); offset + bytes < end && after != by_offset_.end()) {
    bytes += after->second;
    remove(after->first);
  }
  if (auto before = by_offset_.lower_bound(offset); offset > begin && before != by_offset_.begin()) {
    --before;
    if (before->first + before->second == offset) {
      offset = before->first;
      bytes += before->second;
      remove(offset);
    }
  }
  by_offset_.emplace(offset, bytes);
  by_size_.emplace(bytes, offset);
}

void FreeRanges::remove(std::int64_t offset) {
  const auto range = by_offset_.extract(offset);
  by_size_.erase(std::pair(range.mapped(), offset));
}

}  // namespace tileyard
