#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"

namespace tileyard {
namespace {

// How many of start, start + step, ... to take. A `count` of -1 takes all that lie within `extent`.
Index resolve_count(const Array& a, const char* noun, Index start, Index count, Index step, Index extent) {
  if (step == 0) throw invalid_input("the ", noun, " step of a slice cannot be 0");
  if (count < -1) throw invalid_input("a slice cannot have ", count, " ", noun, "s");
  if (count == 0 || (count == -1 && start == extent)) return 0;
  if (start < 0 || start >= extent) {
    throw invalid_input(noun, " ", start, " lies outside ", describe(a), ": indices start at 0");
  }
  const Index most = 1 + (step > 0 ? (extent - 1 - start) / step : -(start / step));
  if (count > most) {
    throw invalid_input(describe(a), " has only ", most, " ", noun, "s from ", start, " in steps of ", step,
                        ", not ", count);
  }
  return count == -1 ? most : count;
}

Array slice(Flow& flow, const Array& a, Index row, Index rows, Index col, Index cols, Index row_step,
            Index col_step) {
  ArraySpec spec = a.spec();
  spec.rows = resolve_count(a, "row", row, rows, row_step, a.rows());
  spec.cols = resolve_count(a, "column", col, cols, col_step, a.cols());
  if (row != col || row_step != col_step || row_step < 0 || spec.rows != spec.cols) {
    spec.structure = Structure::full;
  }
  if (spec.cols != 1) spec.dimensions = 2;
  spec.grid_rows = spec.grid_cols = 0;
  Array part = flow.create(spec);
  assign(flow, a, part, {row, col, row_step, col_step});
  return part;
}

TILEYARD_ROUTINE(
    slice, .parameters = "A, row, rows, col=0, cols=-1, row_step=1, col_step=1",
    .summary = "A copy of some rows and columns, counted from 0. A count of -1 goes to the end.");

}  // namespace
}  // namespace tileyard
