// Ranges of keys that each hold about as many of them, chosen from a sample.
#pragma once

#include <tileyard/types.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace tileyard {

using BucketId = std::uint16_t;
inline constexpr Index kMostBuckets = Index{1} << 14;

// Immutable. Key is unsigned. Bucket b has the keys from bound b - 1 up to, but without, bound b.
template <class Key>
class Buckets {
 public:
  // At most `wanted`. A key that fills more than a bucket's share of the sorted sample gets a bucket to
  // itself.
  Buckets(std::span<const Key> sample, Index wanted) {
    const auto splitter = [&](Index k) { return sample[k * std::ssize(sample) / wanted]; };
    bool any_repeated = false;
    for (Index k = 1; k < wanted; ++k) {
      const bool repeated = k > 1 && splitter(k) == splitter(k - 1);
      const Key bound = splitter(k) + (repeated && splitter(k) != kGreatest ? 1 : 0);
      if (bounds_.empty() || bound > bounds_.back()) bounds_.push_back(bound);
      any_repeated |= repeated;
    }
    for (const Index cells_for_each : {16, 64}) {
      index_bounds(cells_for_each);
      if (first_step_ != 1 || any_repeated || bounds_.size() < 2) continue;
      move_bounds_to_cells();
      break;
    }
    last_ = std::ssize(bounds_);
    bounds_.resize(last_ + 2 * first_step_, kGreatest);
  }

  Index size() const { return last_ + 1; }

  // The key that is the only one that a bucket can hold, if it is so narrow.
  std::optional<Key> sole_key(Index bucket) const {
    const Key least = bucket == 0 ? 0 : bounds_[bucket - 1];
    if (bucket == last_ ? least == kGreatest : bounds_[bucket] - least == 1) return least;
    return std::nullopt;
  }

  // Gives each key's bucket, and adds to the buckets' counts. A table narrows each search down to a few
  // bounds, or for evenly spread keys to none, and the rest of it has no branch to mispredict.
  void classify(std::span<const Key> keys, BucketId* buckets, Index* counts) const {
    if (first_step_ == 0) return search(keys, buckets, counts, std::integral_constant<Index, 0>());
    search(keys, buckets, counts, first_step_);
  }

 private:
  static constexpr Key kGreatest = ~Key{0};

  template <class Step>
  void search(std::span<const Key> keys, BucketId* buckets, Index* counts, Step first_step) const {
    const Key low = low_;
    const Key high = high_;
    const int shift = shift_;
    const Index last = last_;
    const Key* const bounds = bounds_.data();
    const BucketId* const earlier = earlier_.data();
    for (const Key key : keys) {
      Index bucket = earlier[static_cast<std::size_t>((std::min(std::max(key, low), high) - low) >> shift)];
      for (Index step = first_step; step > 0; step /= 2)
        bucket += step & -static_cast<Index>(key >= bounds[bucket + step - 1]);
      if (first_step > 0) bucket = std::min(bucket, last);
      *buckets++ = static_cast<BucketId>(bucket);
      ++counts[bucket];
    }
  }

  // Cuts the span of the bounds into even cells.
  void index_bounds(Index cells_for_each) {
    const auto cells =
        static_cast<std::size_t>(std::min(cells_for_each * (std::ssize(bounds_) + 1), Index{1} << 16));
    if (!bounds_.empty()) {
      low_ = bounds_.front();
      high_ = bounds_.back();
    }
    for (shift_ = 0; (high_ - low_) >> shift_ >= cells;) ++shift_;
    earlier_.assign(cells, 0);
    for (const Key bound : bounds_) ++earlier_[static_cast<std::size_t>((bound - low_) >> shift_)];
    first_step_ = std::bit_floor(std::ranges::max(earlier_));
    BucketId total = 0;
    for (BucketId& count : earlier_) total += std::exchange(count, total);
  }

  // With at most one bound in a cell, each can go to its cell's end, where the table alone decides. The last
  // cell has no end, so its bound is dropped.
  void move_bounds_to_cells() {
    bounds_.pop_back();
    for (Key& bound : bounds_) bound = low_ + ((((bound - low_) >> shift_) + 1) << shift_);
    first_step_ = 0;
  }

  std::vector<Key> bounds_;  // padded for the search
  Index last_ = 0;
  Key low_ = 0;
  Key high_ = 0;
  int shift_ = 0;
  std::vector<BucketId> earlier_;  // how many bounds lie before each cell
  Index first_step_ = 0;
};

}  // namespace tileyard
