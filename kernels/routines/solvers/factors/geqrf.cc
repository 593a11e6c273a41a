#include "kernels/routines/solvers/factors/geqrf.h"

#include <bit>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/look_ahead.h"
#include "kernels/routines/paging_order.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/solvers/qr/handles.h"

namespace tileyard {
namespace {

// Wider blocks of reflectors make better products, but cost extra flops and memory in proportion.
Index inner_block(Index width) {
  return std::clamp<Index>(std::max(width / 8, std::min<Index>(width, 32)), 1, 128);
}

// Tile row i is in group i mod G, which has one owner on a grid whose rows divide G. G depends on the shape
// alone, so the arithmetic is the same on any cluster. It is a power of two, or three times one if that still
// leaves a large one, and a group has about 8 to 16 tile rows. A very tall matrix has too few tile columns
// to keep a cluster busy, so its groups are shorter.
Index group_count(const Array& a) {
  const Index tile_rows = a.tile_rows() * (a.tile_rows() >= 1024 && a.tile_cols() <= 32 ? 4 : 1);
  const auto power = [](Index most) {
    return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(most)));
  };
  return tile_rows >= 144 ? 3 * power(tile_rows / 18) : power(std::max<Index>(2, tile_rows / 8));
}

// Eliminations in a tile column that can run side by side: each of the rows onto the one `distance` above it.
// At distance 0, the groups' first tile rows become triangles. The others are eliminated onto those in turn,
// and then the triangles merge in pairs.
struct Round {
  Span rows;
  Index distance = 0;
  bool merge = false;
};

std::vector<Round> rounds_of(const Reflectors& q, Index k) {
  const Index groups = q.t_tree.tile_rows(), end = q.v.tile_rows();
  std::vector<Round> all;
  for (Index i = k; i < end; i += groups) all.push_back({{i, std::min(i + groups, end)}, i - k});
  for (auto distance = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(groups)) / 2);
       distance > 0; distance /= 2) {
    const Index first = k + distance, last = std::min({first + distance, k + groups, end});
    const Index wrap = std::min((first / groups + 1) * groups, last);  // where their factors start again at 0
    for (const Span rows : {Span{first, wrap}, Span{wrap, last}}) {
      if (rows.begin < rows.end && first < last) all.push_back({rows, distance, true});
    }
  }
  return all;
}

RunningTiles factors_of(const Reflectors& q, Index k, const Round& round) {
  const Index groups = q.t_tree.tile_rows();
  return round.merge ? q.t_tree(kI - round.rows.begin / groups * groups, k) : q.t(kI, k);
}

// Other agents wait for a merge. Narrow tiles of C travel to the reflectors.
void reflect(Flow& flow, const Reflectors& q, Index k, const Round& round, bool adjoint, const Array& c,
             Span columns, bool urgent = false) {
  const RunningTiles v = q.v(kI, k), t = factors_of(q, k, round);
  const Loop loop{.i = round.rows,
                  .j = columns,
                  .priority = urgent ? 2 : Index{round.merge},
                  .place = 4 * c.width(0) <= q.v.width(0) ? v : RunningTiles()};
  const bool split = urgent && splits_urgent_tasks(c);
  if (round.distance == 0)
    flow.call_each(loop, tile::gemqrt, v, t, c(kI, kJ), adjoint, split);
  else
    flow.call_each(loop, tile::tpmqrt, v, t, c(kI, kJ), c(kI - round.distance, kJ), adjoint, round.merge,
                   split);
}

// With the Q of panel k, or its adjoint.
void reflect(Flow& flow, const Reflectors& q, Index k, bool adjoint, const Array& c, Span columns,
             bool urgent = false) {
  std::vector<Round> rounds = rounds_of(q, k);
  if (!adjoint) std::ranges::reverse(rounds);
  for_each_part(flow, columns, [&](Span block) {
    for (const Round& round : rounds) reflect(flow, q, k, round, adjoint, c, block, urgent);
  });
}

void factor_panel(Flow& flow, const Reflectors& q, Index k) {
  const Array& a = q.v;
  const bool split = splits_urgent_tasks(a);
  for (const Round& round : rounds_of(q, k)) {
    const Loop loop{.i = round.rows, .priority = 2};
    const RunningTiles t = factors_of(q, k, round);
    if (round.distance == 0)
      flow.call_each(loop, tile::geqrt, a(kI, k), t, split);
    else
      flow.call_each(loop, tile::tpqrt, a(kI, k), a(kI - round.distance, k), t, round.merge, split);
  }
}

Index panel_count(const Array& a) { return std::min(a.tile_rows(), a.tile_cols()); }

// With `triangular`, C is zero below its diagonal, which the later panels then need not touch.
void apply_backwards(Flow& flow, const Reflectors& q, const Array& c, bool triangular) {
  for (const Span block : PagingOrder(flow, c).whole_cols({0, c.tile_cols()})) {
    for (Index k = panel_count(q.v) - 1; k >= 0; --k)
      reflect(flow, q, k, false, c, {std::max(triangular ? k : 0, block.begin), block.end});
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
  Reflectors q{a, block_factors(flow, a, a.tile_rows()), block_factors(flow, a, group_count(a))};
  for (const Span block : PagingOrder(flow, a).whole_cols({0, a.tile_cols()})) {
    eliminate(
        panel_count(a), block, [&](Index k) { factor_panel(flow, q, k); },
        [&](Index k, Span columns, bool urgent) { reflect(flow, q, k, true, a, columns, urgent); });
  }
  return q;
}

Array operand_for(Flow& flow, const Reflectors& q, const Array& b) {
  ArraySpec spec = q.v.spec();
  spec.cols = b.cols();
  spec.type = floating(q.v.type(), b.type());
  spec.tile_width = spec.tile_height;
  spec.dimensions = b.info().dimensions;
  spec.name = b.name();
  if (b.rows() == q.v.rows()) return copy_as(flow, b, spec);
  return padded_with_identity(flow, solution_from(flow, q.v, b), spec);
}

void multiply_by_q(Flow& flow, const Reflectors& q, bool adjoint, const Array& c) {
  const auto promoted = [&](const Array& a) {
    return conform(flow, a, c.type(), a.tile_height(), a.tile_width());
  };
  const Reflectors typed{promoted(q.v), promoted(q.t), promoted(q.t_tree)};
  if (!adjoint) return apply_backwards(flow, typed, c, false);
  for (const Span block : PagingOrder(flow, c).whole_cols({0, c.tile_cols()})) {
    for (Index k = 0; k < panel_count(q.v); ++k) reflect(flow, typed, k, true, c, block);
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
