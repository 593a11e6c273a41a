#include "core/plan/range_call.h"

#include <numeric>

namespace tileyard {
namespace {

Span reach(Index start, Index by_i, Index by_j, const IndexSpace& space) {
  const Span along = by_i != 0 ? space.i() : space.j();
  const Index first = start + (by_i + by_j) * along.begin, last = start + (by_i + by_j) * (along.end - 1);
  return {std::min(first, last), std::max(first, last) + 1};
}

bool meet(Span a, Span b) { return a.begin < b.end && b.begin < a.end; }

// Narrows the turns to those at which a row or a column has moved by `distance`.
bool narrow(Index distance, Index by_i, Index by_j, Span& i, Span& j) {
  const Index step = by_i + by_j;
  if (step == 0) return distance == 0;
  if (distance % step != 0) return false;
  Span& along = by_i != 0 ? i : j;
  along = {std::max(along.begin, distance / step), std::min(along.end, distance / step + 1)};
  return true;
}

}  // namespace

Span RangeOperand::rows_in(const IndexSpace& space) const {
  return reach(origin.row, steps.row_by_i, steps.row_by_j, space);
}

Span RangeOperand::cols_in(const IndexSpace& space) const {
  return reach(origin.col, steps.col_by_i, steps.col_by_j, space);
}

bool RangeOperand::names(const IndexSpace& space, Index row, Index col) const {
  Span i = space.i(), j = space.j();
  return narrow(row - origin.row, steps.row_by_i, steps.row_by_j, i, j) &&
         narrow(col - origin.col, steps.col_by_i, steps.col_by_j, i, j) && !space.within(i, j).empty();
}

Turn RangeOperand::period() const {
  const ty_array& a = *origin.array;
  const auto cycle = [](Index owners, Index step) { return owners / std::gcd(owners, step); };
  const auto along = [&](Index rows, Index cols) {
    const Index down = a.distribution == TY_BLOCKS && rows != 0 ? a.tile_rows : cycle(a.grid_rows, rows);
    return down * cycle(a.grid_cols, cols);
  };
  return {along(steps.row_by_i, steps.col_by_i), along(steps.row_by_j, steps.col_by_j)};
}

const RangeOperand* RangeCall::regular_place() const {
  const RangeOperand* writer = nullptr;
  const RangeOperand* reader = nullptr;
  for (const RangeOperand& a : operands) {
    const Operand& tile = a.origin;
    if (tile.empty()) continue;
    const bool replicated = tile.array->layout().replicated();
    if (tile.rows != 1 || tile.cols != 1 || (tile.written && replicated)) return nullptr;
    if (reader == nullptr && !replicated) reader = &a;
    if (!tile.written) continue;
    if (writer == nullptr) writer = &a;
    for (const RangeOperand& b : operands) {
      if (&a != &b && !b.origin.empty() && b.origin.array == tile.array &&
          meet(a.rows_in(space), b.rows_in(space)) && meet(a.cols_in(space), b.cols_in(space)))
        return nullptr;
    }
  }
  if (place) return &*place;
  return writer != nullptr ? writer : reader;
}

RangeCalls::RangeCalls(const RangeCall& range) : range_(range) {
  for (const RangeOperand& operand : range.operands) operands_.push_back(operand.origin);
  call_ = {range.kernel, {operands_.data(), operands_.size()}, range.priority};
}

}  // namespace tileyard
