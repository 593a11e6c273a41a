#include "kernels/routines/solvers/factors/geqrf.h"

#include <bit>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/promotion.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/solvers/qr/handles.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {
namespace {

// Wider blocks of reflectors make better products, but cost extra flops and memory in proportion.
Index inner_block(Index width) {
  return std::clamp<Index>(std::max(width / 4, std::min<Index>(width, 32)), 1, 128);
}

// Tile row i is in group i mod G. G is a power of two, so each group has one owner on a grid whose rows
// divide it. It depends on the shape alone, so the arithmetic is the same on any cluster.
Index group_count(Index tile_rows) {
  constexpr Index kRowsInGroup = 8;
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<Index>(2, tile_rows / kRowsInGroup))));
}

// One elimination in a tile column. A group's first tile row becomes a triangle, with `onto` equal to `row`.
// The others are eliminated onto it in turn, and then the triangles merge in pairs.
struct Elimination {
  Index row, onto;
  bool merge = false;
};

std::vector<Elimination> eliminations(const Reflectors& q, Index k) {
  const Index groups = q.t_tree.tile_rows(), end = q.v.tile_rows();
  std::vector<Elimination> all;
  for (Index i = k; i < end; ++i) all.push_back({i, k + (i - k) % groups});
  for (Index distance = groups / 2; distance > 0; distance /= 2) {
    for (Index i = k; i < k + distance && i + distance < end; ++i) all.push_back({i + distance, i, true});
  }
  return all;
}

ty_tile_range factors_of(const Reflectors& q, Index k, const Elimination& step) {
  return step.merge ? q.t_tree(step.row % q.t_tree.tile_rows(), k) : q.t(step.row, k);
}

void reflect(Flow& flow, const CallOptions& options, const Reflectors& q, Index k, const Elimination& step,
             bool adjoint, const Array& c, Index j) {
  const ty_tile_range v = q.v(step.row, k), t = factors_of(q, k, step);
  if (step.row == step.onto) {
    flow.call(options, tile::gemqrt, v, t, c(step.row, j), adjoint);
  } else {
    flow.call(options, tile::tpmqrt, v, t, c(step.row, j), c(step.onto, j), adjoint, step.merge);
  }
}

Index panel_count(const Array& a) { return std::min(a.tile_rows(), a.tile_cols()); }

// With `triangular`, C is zero below its diagonal, which the later panels then need not touch.
void apply_backwards(Flow& flow, const Reflectors& q, const Array& c, bool triangular) {
  for (Index k = panel_count(q.v) - 1; k >= 0; --k) {
    const std::vector<Elimination> steps = eliminations(q, k);
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      for (Index j = triangular ? k : 0; j < c.tile_cols(); ++j) reflect(flow, {}, q, k, *step, false, c, j);
    }
  }
}

Array block_factors(Flow& flow, const Array& a, Index tile_rows) {
  ArraySpec spec = a.spec();
  spec.tile_height = inner_block(std::min(a.tile_width(), a.cols()));
  spec.rows = tile_rows * spec.tile_height;
  spec.cols = std::min(a.cols(), panel_count(a) * a.tile_width());
  spec.dimensions = 2;
  Array t = flow.create(spec);
  set_all(flow, t);  // LAPACK leaves parts unwritten, and the record must be the same on every run
  return t;
}

}  // namespace

// For each elimination of tile row i onto tile row p in column k:
//   [A_pk; A_ik] = H [R; 0],   [A_pj; A_ij] = Hᴴ [A_pj; A_ij]  for j > k.
Reflectors qr_in_place(Flow& flow, const Array& a) {
  Reflectors q{a, block_factors(flow, a, a.tile_rows()), block_factors(flow, a, group_count(a.tile_rows()))};
  for (Index k = 0; k < panel_count(a); ++k) {
    for (const Elimination& step : eliminations(q, k)) {
      const CallOptions panel{.priority = 1};
      if (step.row == step.onto) {
        flow.call(panel, tile::geqrt, a(step.row, k), factors_of(q, k, step));
      } else {
        flow.call(panel, tile::tpqrt, a(step.row, k), a(step.onto, k), factors_of(q, k, step), step.merge);
      }
      for (Index j = k + 1; j < a.tile_cols(); ++j) {
        reflect(flow, j == k + 1 ? panel : CallOptions{}, q, k, step, true, a, j);
      }
    }
  }
  return q;
}

Array operand_for(Flow& flow, const Reflectors& q, const Array& b) {
  ArraySpec spec = q.v.spec();
  spec.cols = b.cols();
  spec.type = floating(promote(q.v.type(), b.type()));
  spec.tile_width = spec.tile_height;
  spec.dimensions = b.info().dimensions;
  spec.name = b.name();
  if (b.rows() == q.v.rows()) return copy_as(flow, b, spec);
  Array padded = flow.create(spec);
  set_all(flow, padded);
  const Array top = solution_from(flow, q.v, b);
  for_each_tile(top, [&](Index i, Index j) { flow.call(tile::store_block, top(i, j), padded(i, j)); });
  return padded;
}

void multiply_by_q(Flow& flow, const Reflectors& q, bool adjoint, const Array& c) {
  const auto promoted = [&](const Array& a) {
    return conform(flow, a, c.type(), a.tile_height(), a.tile_width());
  };
  const Reflectors typed{promoted(q.v), promoted(q.t), promoted(q.t_tree)};
  if (!adjoint) return apply_backwards(flow, typed, c, false);
  for (Index k = 0; k < panel_count(q.v); ++k) {
    for (const Elimination& step : eliminations(q, k)) {
      for (Index j = 0; j < c.tile_cols(); ++j) reflect(flow, {}, typed, k, step, true, c, j);
    }
  }
}

Array economic_q(Flow& flow, const Reflectors& q) {
  ArraySpec spec = q.v.spec();
  spec.cols = std::min(spec.rows, spec.cols);
  spec.dimensions = 2;
  Array columns = flow.create(spec);
  set_all(flow, columns, 0, 1);
  apply_backwards(flow, q, columns, true);
  return columns;
}

Array economic_r(Flow& flow, const Reflectors& q) {
  ArraySpec spec = spec_beside(q.v, std::min(q.v.rows(), q.v.cols()), q.v.cols(), q.v.type());
  spec.structure = Structure::upper;
  return copy_as(flow, q.v, spec);
}

Reflectors reflectors_of(const Record& record, std::string_view purpose) {
  if (record.kind() != "qr")
    throw invalid_input(purpose, " needs the result of qr, not a ", record.kind(), " result");
  return {record["V"].array(), record["T"].array(), record["T_tree"].array()};
}

}  // namespace tileyard
