#include "core/plan/call.h"

#include <array>

namespace tileyard {
namespace {

std::string describe_span(Index first, Index count) {
  const auto end = static_cast<Index>(static_cast<std::uint64_t>(first) + static_cast<std::uint64_t>(count));
  return count == 1 ? concat(first) : concat(first, "..", end);
}

std::string describe(const Operand& o) { return describe_tiles(o.array->name, o.row, o.col, o.rows, o.cols); }

}  // namespace

std::string describe_tiles(const char* array, Index row, Index col, Index rows, Index cols) {
  return concat(array, "[", describe_span(row, rows), ",", describe_span(col, cols), "]");
}

std::string fault_of(const Call& call) {
  for (const Operand& o : call.operands) {
    const FlowArray& a = *o.array;
    if (!o.stored()) {
      if ((o.row | o.col | o.rows | o.cols) < 0 || o.rows > a.tile_rows - o.row ||
          o.cols > a.tile_cols - o.col) {
        return concat(describe(o), " is outside the array, which has ", a.tile_rows, " x ", a.tile_cols,
                      " tiles, counted from 0");
      }
      return concat(describe(o), " is outside the ", a.structure == TY_UPPER ? "upper" : "lower",
                    " triangle that ", a.name, " stores");
    }
    if (o.written && !o.empty() && !a.writable)
      return concat(describe(o), " is written, but ", a.name, " may only be read here");
  }
  for (const Operand& a : call.operands) {
    for (const Operand& b : call.operands) {
      const std::array pair = {a, b};
      if (&a != &b && a.written && repeats_written_tile({.operands = pair})) {
        return concat(describe(a), " is written and passed twice in one call");
      }
    }
  }
  return "one call cannot write both replicated tiles and others";
}

}  // namespace tileyard
