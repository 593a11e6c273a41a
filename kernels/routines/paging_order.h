// The blocks in which a routine goes through an array that it updates again and again.
#pragma once

#include <tileyard/flow.h>

#include <vector>

namespace tileyard {

// A step of a product or a factorisation sweeps the whole target, which out of memory would read and write
// all of it. So a job that pages gives one block all its steps, and then goes on to the next. Each tile still
// gets the same updates in the same order, and so the same bits. For a job that fits, every cut is one piece.
class PagingOrder {
 public:
  PagingOrder(Flow& flow, const Array& target);

  bool pages() const { return pages_; }
  // The sides of blocks that stay in memory, while the operands of each step stream past.
  std::vector<Span> block_rows(Span rows) const { return cut(rows, height_, grid_rows_); }
  std::vector<Span> block_cols(Span cols) const { return cut(cols, width_, grid_cols_); }
  // The same for blocks that must have every tile row.
  std::vector<Span> whole_cols(Span cols) const { return cut(cols, tall_width_, grid_cols_); }
  // Within one step: a row for each agent, so that it needs few copies at a time.
  std::vector<Span> bands(Span rows) const { return cut(rows, grid_rows_, grid_rows_); }

 private:
  std::vector<Span> cut(Span span, Index most, Index unit) const;

  bool pages_ = false;
  Index grid_rows_ = 1, grid_cols_ = 1;
  Index height_ = 1, width_ = 1, tall_width_ = 1;
};

}  // namespace tileyard
