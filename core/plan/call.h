// One kernel call, reduced to the tiles that it touches, and the rule that places it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/plan/flow_array.h"

namespace tileyard {

// A rectangle of tiles that a call reads, or reads and writes.
struct Operand {
  FlowArray* array;
  Index row, col, rows, cols;
  bool written;
  bool blank = false;  // written without being read

  bool empty() const { return rows == 0 || cols == 0; }

  // These three are safe for any numbers.
  bool first_inside() const {
    return static_cast<std::uint64_t>(row) < static_cast<std::uint64_t>(array->tile_rows) &&
           static_cast<std::uint64_t>(col) < static_cast<std::uint64_t>(array->tile_cols);
  }
  bool first_stored() const {
    if (!first_inside()) return false;
    return array->structure == TY_UPPER ? row <= col : row >= col || array->structure == TY_FULL;
  }
  bool stored() const {
    if (rows == 1 && cols == 1) [[likely]]
      return first_stored();
    if ((row | col | rows | cols) < 0) return false;
    if (empty()) return true;
    if (rows > array->tile_rows - row || cols > array->tile_cols - col) return false;
    if (array->structure == TY_FULL) return true;
    return array->structure == TY_UPPER ? row + rows - 1 <= col : row >= col + cols - 1;
  }

  // Calls visit(i, j), column by column.
  template <class Visit>
  void for_each_tile(const Visit& visit) const {
    if (rows == 1 && cols == 1) [[likely]]
      return visit(row, col);
    for (Index j = 0; j < cols && rows > 0; ++j) {
      for (Index i = 0; i < rows; ++i) visit(row + i, col + j);
    }
  }
};

struct Call {
  std::uint64_t kernel = 0;  // tells the kernel and its scalars from others; the same on every agent
  std::span<const Operand> operands;
  Index priority = 0;
  std::optional<AgentId> place;
};

// The same tiles as those of the array that a view is cut from. Tiles outside the view stay as they are, and
// so are not `stored`.
inline Operand through_view(Operand o) {
  const FlowArray::View& view = o.array->view();
  if (view.whole == nullptr) [[likely]]
    return o;
  if (o.stored()) {
    o.array = view.whole;
    o.row = o.empty() ? 0 : o.row + view.row;
    o.col = o.empty() ? 0 : o.col + view.col;
  }
  return o;
}

// Where the call runs: at the place that it names, else at the owner of its first written tile, else of its
// first tile. A call that writes replicated tiles runs on every agent. Nothing, if `fault_of` has something
// to say.
inline std::optional<AgentId> place_of(const Call& call) {
  std::optional<AgentId> writer;
  for (const Operand& operand : call.operands) {
    if (!operand.stored()) return std::nullopt;
    if (!operand.written || operand.empty()) continue;
    const AgentId owner = operand.array->owner(operand.row, operand.col);
    if (!operand.array->writable || (writer && (owner == kEveryAgent) != (*writer == kEveryAgent)))
      return std::nullopt;
    if (!writer) writer = owner;
  }
  if (writer && (*writer == kEveryAgent || !call.place)) return writer;
  if (call.place) return call.place;
  for (const Operand& operand : call.operands) {
    if (!operand.empty() && !operand.array->layout().replicated())
      return operand.array->owner(operand.row, operand.col);
  }
  return AgentId{0};
}

// Whether a written tile is passed twice. Such a call has no meaning, but only agents that take part need
// look.
inline bool repeats_written_tile(const Call& call) {
  for (const Operand& a : call.operands) {
    if (!a.written || a.empty()) continue;
    for (const Operand& b : call.operands) {
      if (&a != &b && a.array == b.array && !b.empty() && a.row < b.row + b.rows && b.row < a.row + a.rows &&
          a.col < b.col + b.cols && b.col < a.col + a.cols)
        return true;
    }
  }
  return false;
}

// What is wrong with a call that has no place, or that repeats a written tile.
std::string fault_of(const Call& call);

// Such as "A[3,1]" or "A[2..5,1]".
std::string describe_tiles(const char* array, Index row, Index col, Index rows, Index cols);

}  // namespace tileyard
