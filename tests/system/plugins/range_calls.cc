// Loops over tiles, each as one range call or as plain calls, and kernels whose tasks can be lent.
#include <tileyard/kernel.h>
#include <tileyard/routine.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <tuple>

namespace tileyard {
namespace {

// The order of its calls shows in the result. `a` is repeated or cut to the shape of `c`.
void blend(Tile<const double> a, Tile<double> c) {
  for (Index j = 0; j < c.cols(); ++j) {
    for (Index i = 0; i < c.rows(); ++i) c(i, j) = 0.5 * c(i, j) + a(i % a.rows(), j % a.cols());
  }
}
TILEYARD_KERNEL(blend);

void number(OutTile<double> c) {
  for (Index j = 0; j < c.cols(); ++j) {
    for (Index i = 0; i < c.rows(); ++i) c(i, j) = 1000 * (c.first_row() + i) + c.first_col() + j;
  }
}
TILEYARD_KERNEL(number);

double many_flops() { return 1e15; }

// Worth lending over any link, though it mostly sleeps. Given a process, it fails in all others.
void heavy_blend(Tile<const double> a, Tile<double> c, Index only_in) {
  if (only_in != 0 && only_in != getpid()) throw invalid_input("this is the wrong process");
  usleep(10'000);
  blend(a, c);
}
TILEYARD_KERNEL(heavy_blend, .parameters = "A, C, only_in=0", .inspect = inspector<many_flops>);

// It crawls for as long as the file `hold` is in the home directory.
void held_add(Tile<double> c, Index step) {
  if (access((std::string(std::getenv("HOME")) + "/hold").c_str(), F_OK) == 0) usleep(100'000);
  c[0] += step;
}
TILEYARD_KERNEL(held_add);

const Kernel kBlend("blend"), kNumber("number"), kHeldAdd("held_add");

// `tiles(i, j)` gives the operands, for running indices as for plain ones.
void run_loop(Flow& flow, bool plain, const Loop& loop, const Kernel& kernel, const auto& tiles) {
  if (!plain) return std::apply([&](auto... each) { flow.call_each(loop, kernel, each...); }, tiles(kI, kJ));
  for (Index j = loop.j.begin; j < loop.j.end; ++j) {
    for (Index i = loop.i.begin; i < loop.i.end; ++i) {
      if (i - j < loop.least_gap || i - j > loop.most_gap) continue;
      std::apply([&](auto... each) { flow.call(kernel, each...); }, tiles(i, j));
    }
  }
}

void sweep(Flow& flow, const Array& a, const InPlace& c, std::string_view pattern, Index i0, Index i1,
           Index j0, Index j1, Index least_gap, Index most_gap, bool plain) {
  const Loop loop{.i = {i0, i1}, .j = {j0, j1}, .least_gap = least_gap, .most_gap = most_gap};
  const auto blend_if = [&](const char* name, const auto& tiles) {
    if (pattern == name) run_loop(flow, plain, loop, kBlend, tiles);
  };
  blend_if("same", [&](auto i, auto j) { return std::tuple(a(i, j), c(i, j)); });
  blend_if("transposed", [&](auto i, auto j) { return std::tuple(a(j, i), c(i, j)); });
  blend_if("strided", [&](auto i, auto j) { return std::tuple(a(6 - i, j + 1), c(2 * i, 5 - j)); });
  blend_if("into_column", [&](auto i, auto j) { return std::tuple(a(i, j), c(i, 2)); });
  blend_if("into_tile", [&](auto i, auto j) { return std::tuple(a(i, j), c(1, 1)); });
  blend_if("from_panel", [&](auto i, auto j) { return std::tuple(c(i, 0), c(i, j)); });
  blend_if("wavefront", [&](auto i, auto j) { return std::tuple(c(i - 1, j - 1), c(i, j)); });
  blend_if("skewed", [&](auto i, auto j) { return std::tuple(a(Running(0, 1, 1), j), c(i, j)); });
}
TILEYARD_ROUTINE(sweep,
                 .parameters = "A, C, pattern, i0, i1, j0, j1, least_gap=-99, most_gap=99, plain=false");

// The even tile rows of C are numbered, then A is blended into all. Row i is done where P[i] lives.
void placed(Flow& flow, const Array& a, const InPlace& c, const Array& p, bool plain) {
  const Index m = c.tile_rows(), n = c.tile_cols();
  if (!plain) {
    flow.call_each({.i = {0, (m + 1) / 2}, .j = {0, n}, .place = p(2 * kI, 0)}, kNumber, c(2 * kI, kJ));
    flow.call_each({.i = {0, m}, .j = {0, n}, .place = p(kI, 0)}, kBlend, a(kI, kJ), c(kI, kJ));
    return;
  }
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < m; ++i) {
      if (i % 2 == 0) flow.call({.place = p(i, 0)}, kNumber, c(i, j));
      flow.call({.place = p(i, 0)}, kBlend, a(i, j), c(i, j));
    }
  }
}
TILEYARD_ROUTINE(placed, .parameters = "A, C, P, plain=false");

// Numbers C[1.., 2..], and blends A into C[3.., 3..], which is a view of that view.
void through_views(Flow& flow, const Array& a, const InPlace& c, bool plain) {
  const Array outer = flow.view(c(Span{1, c.tile_rows()}, Span{2, c.tile_cols()}));
  const Array inner = flow.view(outer(Span{2, outer.tile_rows()}, Span{1, outer.tile_cols()}));
  run_loop(flow, plain, {.i = {0, outer.tile_rows()}, .j = {0, outer.tile_cols()}}, kNumber,
           [&](auto i, auto j) { return std::tuple(outer(i, j)); });
  run_loop(flow, plain, {.i = {0, inner.tile_rows()}, .j = {0, inner.tile_cols()}}, kBlend,
           [&](auto i, auto j) { return std::tuple(a(i, j), inner(i, j)); });
  flow.report("corner", flow.read<double>(inner, inner.rows() - 1, inner.cols() - 1, 0));
}
TILEYARD_ROUTINE(through_views, .parameters = "A, C, plain=false");

Array part(Flow& flow, const Array& a, Index i0, Index i1, Index j0, Index j1, bool copied) {
  const Array view = flow.view(a(Span{i0, i1}, Span{j0, j1}));
  return copied ? flow.invoke("copy", {view}).array() : view;
}
TILEYARD_ROUTINE(part, .parameters = "A, i0, i1, j0, j1, copied=true");

// The tile that it names exists in the array, but not in the view.
void overrun_view(Flow& flow, const InPlace& c) {
  const Array view = flow.view(c(Span{1, 3}, Span{1, 3}));
  flow.call_each({.i = {0, 3}}, kNumber, view(kI, 0));
}
TILEYARD_ROUTINE(overrun_view, .parameters = "C");

// Adds the rows of C's grid, as they were when the job began, so many times.
void add_grid_rows(Flow& flow, const InPlace& c, Index times) {
  const Index rows = flow.remember(c.info().grid_rows);
  for (Index k = 0; k < times; ++k) {
    flow.call(kHeldAdd, c(0, 0), rows);
    flow.report("sum", flow.read<double>(c, 0, 0, 0));
  }
  flow.report("grid_rows", c.info().grid_rows);
}
TILEYARD_ROUTINE(add_grid_rows, .parameters = "C, times");

}  // namespace
}  // namespace tileyard
