// How a sparse Cholesky factor is stored.
//
// Neighbouring columns with the same rows form a front. Its columns are cut into panels, each a dense block
// from its diagonal down. The panels follow one another in one vector, whose tiles are called pages here. A
// page ends between two columns, so a panel may lie in several pieces.
#pragma once

#include <span>

#include "kernels/tile/sparse/compressed_rows.h"

namespace tileyard::sparse {

// One column of the table of fronts, which is in postorder. Rows and columns count in the order of
// elimination.
struct Front {
  static constexpr Index kFields = 6;

  Index first;         // its first column
  Index pivots;        // its number of columns
  Index height;        // its number of rows, of which the first are those of its pivots
  Index parent;        // the front that takes its update, or -1
  Index rows_start;    // in the list of all fronts' rows
  Index values_start;  // in the vector of pages

  // For a matrix of order n, whose fronts have `all_rows` rows together.
  bool lies_within(Index n, Index all_rows) const {
    return pivots > 0 && pivots <= height && first >= 0 && first <= n - height && rows_start >= 0 &&
           rows_start <= all_rows - height && values_start >= 0;
  }
};

inline std::span<const Front> fronts_in(const Tile<const Index>& table) {
  if (table.rows() != Front::kFields) throw invalid_input(table.array().name, " is not a table of fronts");
  return {reinterpret_cast<const Front*>(table.data()), static_cast<std::size_t>(table.cols())};
}

// Cuts `count` columns into the fewest panels of at most `tile`, and those as evenly as can be.
struct Cuts {
  Cuts(Index count, Index tile) : columns(count), panels((count + tile - 1) / tile) {}

  Index start(Index panel) const { return panel == 0 ? 0 : panel * columns / panels; }

  Index columns;
  Index panels;
};

// The columns of a panel that lie in one page. `start` is the panel's first row and column in its front.
struct Piece {
  Index panel;
  Index start;
  Index column;  // the first, counted in the panel
  Index cols;
  Index ld;
  Index offset;  // in the vector of pages
};

// Visits the pieces of a front in order, and returns the offset after them. A page holds any column.
template <class Visit>
Index for_each_piece(const Front& front, Index tile, Index page, const Visit& visit) {
  const Cuts cuts(front.pivots, tile);
  Index offset = front.values_start;
  for (Index panel = 0; panel < cuts.panels; ++panel) {
    const Index start = cuts.start(panel), width = cuts.start(panel + 1) - start, ld = front.height - start;
    for (Index column = 0; column < width;) {
      if (offset % page + ld > page) offset += page - offset % page;
      const Index cols = std::min(width - column, (page - offset % page) / ld);
      visit(Piece{panel, start, column, cols, ld, offset});
      column += cols;
      offset += cols * ld;
    }
  }
  return offset;
}

// What the analysis finds. These are the elements of a float64 tile, because the flops may exceed 2^63.
struct FactorSizes {
  static constexpr Index kFields = 7;

  double fronts;         // 0 if the analysis had too little workspace
  double rows;           // of all fronts together
  double values;         // that are stored, with the zeros in panels and at the ends of pages
  double page;           // values in a page
  double lower_entries;  // at least those of the matrix's lower triangle
  double entries;        // of the factor, without those zeros
  double flops;
};

// What one task does with the pieces in a page.
enum class Sweep { forward, backward, diagonal };
constexpr const char* choices(Sweep) { return "forward|backward|diagonal"; }

}  // namespace tileyard::sparse
