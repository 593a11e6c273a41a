#include "kernels/routines/paging_order.h"

#include <cmath>

#include "kernels/routines/basics/copy_order.h"

namespace tileyard {
namespace {

// A block leaves room for its row and its column of operands, and for some that are read ahead.
constexpr double kStreams = 2;
constexpr double kLargestBlockShare = 0.85;

Index rounded_down(double length, Index unit) {
  return std::max<Index>(static_cast<Index>(length) / unit, 1) * unit;
}

}  // namespace

PagingOrder::PagingOrder(Flow& flow, const Array& target) {
  pages_ = flow.cache_bytes() > 0 && target.tile_rows() > 0 && target.tile_cols() > 0;
  if (!pages_) return;
  grid_rows_ = flow.remember(std::max(target.info().grid_rows, 1));
  grid_cols_ = flow.remember(std::max(target.info().grid_cols, 1));
  const auto rows = static_cast<double>(target.tile_rows()), cols = static_cast<double>(target.tile_cols());
  const double cached = static_cast<double>(flow.cache_bytes()) / static_cast<double>(tile_bytes_of(target));
  const double block =
      std::max(std::min(cached - kStreams * std::sqrt(cached), kLargestBlockShare * cached), 1.0);
  const double side = std::min(std::max(std::sqrt(block), block / rows), cols);
  width_ = rounded_down(side + static_cast<double>(grid_cols_) / 2, grid_cols_);
  height_ = rounded_down(block / std::min(static_cast<double>(width_), cols), grid_rows_);
  tall_width_ = rounded_down(kLargestBlockShare * cached / rows, grid_cols_);
}

// As few pieces as can be, of about one length, which gives every agent the same share of each.
std::vector<Span> PagingOrder::cut(Span span, Index most, Index unit) const {
  if (!pages_) return {span};
  std::vector<Span> pieces;
  for (Index begin = span.begin; begin < span.end; begin = pieces.back().end) {
    const Index left = span.end - begin, count = (left + most - 1) / most;
    const Index length = (left + count * unit - 1) / (count * unit) * unit;
    pieces.push_back({begin, std::min(begin + length, span.end)});
  }
  return pieces;
}

}  // namespace tileyard
