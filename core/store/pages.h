// The places of tiles in an agent's file on disk, within a budget.
#pragma once

#include <tileyard/types.h>

#include "core/store/free_ranges.h"

namespace tileyard {

// One thread at a time.
class Pages {
 public:
  // Direct reads and writes need it of offsets and lengths.
  static constexpr Index kAlignment = 4096;
  static constexpr Index length_for(Index bytes) {
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }

  explicit Pages(Index budget) : budget_(budget) { free_.give(0, kLongestFile, 0, kLongestFile); }

  // The budget counts tiles as admission does. Their padding may take an eighth more.
  bool has_room_for(Index bytes) const {
    return used_ + bytes <= budget_ && padded_ + length_for(bytes) - budget_ <= budget_ / 8;
  }
  // There must be room.
  Index take(Index bytes) {
    used_ += bytes;
    padded_ += length_for(bytes);
    return free_.take(length_for(bytes)).value_or(0);
  }
  void give_back(Index page, Index bytes) {
    used_ -= bytes;
    padded_ -= length_for(bytes);
    free_.give(page, length_for(bytes), 0, kLongestFile);
  }

  Index budget() const { return budget_; }
  Index used() const { return used_; }
  // By offset. The last never ends.
  const auto& gaps() const { return free_.by_offset(); }

 private:
  static constexpr Index kLongestFile = Index{1} << 62;

  const Index budget_;
  Index used_ = 0;
  Index padded_ = 0;
  FreeRanges free_;
};

}  // namespace tileyard
