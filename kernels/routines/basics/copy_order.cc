#include "kernels/routines/basics/copy_order.h"

#include <algorithm>

namespace tileyard {
namespace {

constexpr Index kMostPairs = Index{1} << 20;

}  // namespace

// Half of the memory is left for the sources, and for agents that have more than their share of the targets.
CopyOrder::CopyOrder(Flow& flow, Index target_bytes, std::function<void(const Pair&)> copy)
    : most_targets_(flow.cache_bytes() / 2 / std::max<Index>(target_bytes, 1)), copy_(std::move(copy)) {}

void CopyOrder::add(const Pair& pair) {
  if (most_targets_ <= 1) return copy_(pair);
  if (pairs_.empty() || pair.target_row != pairs_.back().target_row ||
      pair.target_col != pairs_.back().target_col) {
    if (targets_ == most_targets_ || std::ssize(pairs_) >= kMostPairs) flush();
    ++targets_;
  }
  pairs_.push_back(pair);
}

void CopyOrder::flush() {
  std::ranges::stable_sort(pairs_, {}, [](const Pair& p) { return std::pair(p.source_col, p.source_row); });
  std::ranges::for_each(pairs_, copy_);
  pairs_.clear();
  targets_ = 0;
}

}  // namespace tileyard
