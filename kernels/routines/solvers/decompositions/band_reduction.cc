#include "kernels/routines/solvers/decompositions/band_reduction.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/lanes.h"
#include "kernels/routines/solvers/decompositions/panel_qr.h"
#include "kernels/tile/dense/handles.h"
#include "kernels/tile/solvers/bands/handles.h"

namespace tileyard {
namespace {

constexpr Index kNextPanel = 1;

// What is left of a matrix from one element on, and its products with a narrow V. Each tile adds to a lane
// that lies with it.
class Trailing {
 public:
  Trailing(Flow& flow, Array a, Index width, bool hermitian)
      : flow_(flow), a_(std::move(a)), hermitian_(hermitian) {
    ArraySpec spec = a_.spec();
    spec.structure = Structure::full;
    spec.tile_width = width;
    spec.cols = lane_count(a_.tile_cols()) * width;
    row_lanes_ = flow.create(spec);
    spec.cols = a_.cols();
    spec.tile_width = a_.tile_width();
    spec.tile_height = width;
    spec.rows = lane_count(a_.tile_rows()) * width;
    column_lanes_ = flow.create(spec);
  }

  void begin_at(Index row, Index col) {
    row_ = row;
    col_ = col;
  }
  Span rows() const { return {row_ / a_.tile_height(), a_.tile_rows()}; }
  Span cols() const { return {col_ / a_.tile_width(), a_.tile_cols()}; }

  // A V and Aᴴ V in lanes, and then their sums. Of a Hermitian matrix, each takes its own triangle, and the
  // second sum adds to the first.
  void multiply(const Array& v) {
    const Index lanes = row_lanes_.tile_cols();
    for_each_round(cols(), lanes, [&](Span part, Index shift, bool fresh) {
      Loop loop{.i = rows(), .j = part, .place = a_(kI, kJ)};
      if (hermitian_) loop.least_gap = 0;
      flow_.call_each(loop, tile::lane_product, a_(kI, kJ), v(kJ, 0), row_lanes_(kI, kJ - shift), row_, col_,
                      false, fresh, hermitian_);
    });
  }
  void multiply_adjoint(const Array& v) {
    const Index lanes = column_lanes_.tile_rows();
    for_each_round(rows(), lanes, [&](Span part, Index shift, bool fresh) {
      const auto add = [&](Index least_gap, Index most_gap, bool first) {
        flow_.call_each({part, cols(), least_gap, most_gap, 0, a_(kI, kJ)}, tile::lane_product, a_(kI, kJ),
                        v(kI, 0), column_lanes_(kI - shift, kJ), row_, col_, true, first);
      };
      if (!hermitian_) return add(INT64_MIN, INT64_MAX, fresh);
      add(1, lanes, true);
      add(lanes + 1, INT64_MAX, false);
    });
  }
  void sum_rows(const Array& x) {
    for (auto [i, end] = rows(); i < end; ++i) {
      const auto [some, more] =
          lanes_of({cols().begin, hermitian_ ? i + 1 : cols().end}, row_lanes_.tile_cols());
      flow_.call({.priority = kNextPanel}, tile::sum_lanes, row_lanes_(i, some), row_lanes_(i, more), x(i, 0),
                 false, true);
    }
  }
  void sum_columns(const Array& x) {
    for (auto [j, end] = cols(); j < end; ++j) {
      const auto [some, more] =
          lanes_of({hermitian_ ? j + 1 : rows().begin, rows().end}, column_lanes_.tile_rows());
      flow_.call({.priority = kNextPanel}, tile::sum_lanes, column_lanes_(some, j), column_lanes_(more, j),
                 x(j, 0), true, !hermitian_);
    }
  }

  // A -= left rightᴴ: first the tile row or column that has the next panel, then `next_panel`, then the rest.
  template <class NextPanel>
  void update(const Array& left, const Array& right, bool row_first, const NextPanel& next_panel) {
    Loop first{.i = rows(), .j = cols()};
    if (hermitian_) first.least_gap = 1;
    Loop rest = first;
    first.priority = kNextPanel;
    (row_first ? first.i : first.j).end = ++(row_first ? rest.i : rest.j).begin;
    const auto subtract = [&, row = row_, col = col_](const Loop& loop) {
      // A survey takes a loop's tasks to be alike, and these have half the work.
      if (hermitian_) {
        flow_.call_each({.j = loop.j, .priority = loop.priority}, tile::panel_update, left(kJ, 0),
                        right(kJ, 0), a_(kJ, kJ), row, col, true);
      }
      flow_.call_each(loop, tile::panel_update, left(kI, 0), right(kJ, 0), a_(kI, kJ), row, col, hermitian_);
    };
    subtract(first);
    next_panel();
    subtract(rest);
  }

 private:
  Flow& flow_;
  Array a_;
  bool hermitian_;
  Array row_lanes_, column_lanes_;
  Index row_ = 0, col_ = 0;
};

}  // namespace

// Each panel lies below the band.  X = A V,  G = Vᴴ X,  and from those the update of both sides.
void reduce_hermitian(Flow& flow, const Array& a, Band& band, PanelReflectors* q) {
  const Index n = a.rows(), width = band.shape().width, size = a.tile_height();
  PanelQr panel(flow, a, width, false);
  Trailing trailing(flow, a, width, true);
  const Array& v = panel.v();
  ArraySpec spec = v.spec();
  const Array x = flow.create(spec), parts = per_tile(flow, v, v.type(), width, width);
  spec.cols = spec.tile_width = 3 * width;
  const Array vwv = flow.create(spec),
              g = flow.create({.rows = width, .cols = width, .type = a.type(), .tile_height = width});
  const auto factor_panel = [&](Index line) {
    band.put(a(line / size, line / size), line % size, line, line);
    if (line + width >= n) return;
    panel.factor(line + width, line, width);
    band.put(panel.r(), 0, line + width, line);
    if (q != nullptr) q->keep(v, line + width, line);
  };
  factor_panel(0);
  for (Index first = width; first < n; first += width) {
    trailing.begin_at(first, first);
    trailing.multiply(v);
    trailing.multiply_adjoint(v);
    trailing.sum_rows(x);
    trailing.sum_columns(x);
    const Loop each{.i = trailing.rows(), .priority = kNextPanel};
    flow.call_each(each, tile::gemm, v(kI, 0), x(kI, 0), parts(kI, 0), 1.0, 0.0, Trans::c);
    flow.call(tile::sum_lanes, parts(each.i, 0), parts(Span{0, 0}, 0), g(0, 0), false, true);
    flow.call_each(each, tile::two_sided_factors, x(kI, 0), v(kI, 0), panel.t(), g(0, 0), vwv(kI, 0));
    trailing.update(vwv, vwv, false, [&] { factor_panel(first); });
  }
}

// Panels of columns and of rows take turns:  Hᴴ A = A - V (Aᴴ V T)ᴴ,  and  A H = A - (A V T) Vᴴ.
void reduce_general(Flow& flow, const Array& a, Band& band, PanelReflectors* left, PanelReflectors* right) {
  const Index n = a.cols(), width = band.shape().width;
  PanelQr columns(flow, a, width, false), rows(flow, a, width, true);
  Trailing trailing(flow, a, width, false);
  const Array x = flow.create(columns.v().spec()), y = flow.create(rows.v().spec());
  const auto times_t = [&](const PanelQr& panel, const Array& product, Span tiles) {
    flow.call_each({.i = tiles, .priority = kNextPanel}, tile::trmm, panel.t(), product(kI, 0), Side::right,
                   Uplo::upper);
  };
  const auto factor_columns = [&](Index line) {
    columns.factor(line, line, std::min(width, n - line));
    band.put(columns.r(), 0, line, line, true);
    if (left != nullptr) left->keep(columns.v(), line, line);
  };
  const auto factor_rows = [&](Index line) {
    rows.factor(line + width, line, width);
    band.put(rows.r(), 0, line + width, line);
    if (right != nullptr) right->keep(rows.v(), line + width, line);
  };
  factor_columns(0);
  for (Index line = 0; line + width < n; line += width) {
    trailing.begin_at(line, line + width);
    trailing.multiply_adjoint(columns.v());
    trailing.sum_columns(y);
    times_t(columns, y, trailing.cols());
    trailing.update(columns.v(), y, true, [&] { factor_rows(line); });

    trailing.begin_at(line + width, line + width);
    trailing.multiply(rows.v());
    trailing.sum_rows(x);
    times_t(rows, x, trailing.rows());
    trailing.update(x, rows.v(), false, [&] { factor_columns(line + width); });
  }
}

}  // namespace tileyard
