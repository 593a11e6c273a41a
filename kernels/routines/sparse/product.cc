#include "kernels/routines/sparse/product.h"

#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/operand.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard::sparse {
namespace {

constinit const Kernel gemm("sparse_gemm");

// With this many columns of tiles, each is one task, and the matrix goes to them. With fewer, the tasks are
// slabs of rows, and run where their entries lie.
constexpr Index kManyColumns = 4;
constexpr Index kMostSlabs = 48;

// Waits for the tiles of entries that each of `slabs` runs of C's tile rows needs.
std::vector<Span> entry_tiles(Flow& flow, const Matrix& a, const Array& c, Index slabs) {
  const Index entries = a.data.rows(), height = a.data.tile_height();
  if (slabs > 1) mark_counts_as_estimate(flow);
  std::vector<Span> tiles;
  for (Index slab = 1, begin = 0; slab <= slabs; ++slab) {
    const Index row = slab * c.tile_rows() / slabs * c.tile_height();
    const Index end = slab == slabs ? entries : flow.read(a.indptr, row, 0, entries / slabs * slab);
    tiles.push_back({begin / height, (end + height - 1) / height});
    begin = end;
  }
  return tiles;
}

void require_match(Index inner_a, Index inner_b, const std::string& a, const std::string& b) {
  if (inner_a == inner_b) return;
  throw invalid_input("the shapes of ", a, " and ", b, " do not match: the product's inner sizes are ",
                      inner_a, " and ", inner_b);
}

// op(A) op(B), or for a dense A:  (op(B)ᵀ op(A)ᵀ)ᵀ.
Array sparse_matmul(Flow& flow, const Value& left, const Value& right, Trans trans_a, Trans trans_b) {
  if (left.is_record() && right.is_record())
    throw invalid_input("matmul multiplies a sparse matrix by a dense one, not by another sparse one");
  if (left.is_record()) {
    const Matrix a = Matrix::of(left, "matmul");
    const Array b = right.array();
    require_match(trans_a == Trans::n ? a.cols : a.rows, rows_of(b, trans_b), describe(a),
                  tileyard::describe(b));
    return multiply(flow, transposed(flow, a, trans_a),
                    trans_b == Trans::n ? b : copy_transposed(flow, b, trans_b));
  }
  Array a = left.array();
  const Matrix given = Matrix::of(right, "matmul");
  require_match(a.is_vector() ? a.rows() : cols_of(a, trans_a), trans_b == Trans::n ? given.rows : given.cols,
                tileyard::describe(a), describe(given));
  Matrix b = trans_b == Trans::n ? transposed(flow, given, Trans::t) : given;
  if (trans_b == Trans::c && is_complex(b.data.type())) b.data = flow.invoke("conj", {b.data}).array();
  if (trans_a == Trans::c && is_complex(a.type())) a = flow.invoke("conj", {a}).array();
  if (a.is_vector()) return multiply(flow, b, a);
  if (trans_a == Trans::n) a = copy_transposed(flow, a, Trans::t);
  return copy_transposed(flow, multiply(flow, b, a), Trans::t);
}

TILEYARD_ROUTINE(sparse_matmul, .parameters = "A, B, trans_a=n, trans_b=n",
                 .summary = "What matmul does if one operand is sparse.");

}  // namespace

Array multiply(Flow& flow, const Matrix& given_a, const Array& given_b) {
  const Matrix a = converted(flow, given_a, floating(given_a.data.type(), given_b.type()));
  ArraySpec spec = given_b.spec();
  spec.type = a.data.type();
  spec.structure = Structure::full;
  const Array b = conform(flow, given_b, spec);

  const bool wide = b.tile_cols() >= kManyColumns;
  Array c = flow.create({.rows = a.rows,
                         .cols = b.cols(),
                         .type = b.type(),
                         .tile_height = b.tile_height(),
                         .tile_width = b.tile_width(),
                         .distribution = wide ? Distribution::column_cyclic : Distribution::blocks,
                         .dimensions = b.is_vector() ? 1 : 2});
  const Index slabs =
      std::min(c.tile_rows(), wide ? 1 : std::clamp<Index>(a.data.tile_rows() / 2, 1, kMostSlabs));
  const std::vector<Span> tiles = entry_tiles(flow, a, c, slabs);
  for (Index j = 0; j < c.tile_cols(); ++j) {
    for (Index slab = 0; slab < slabs; ++slab) {
      const Span rows{slab * c.tile_rows() / slabs, (slab + 1) * c.tile_rows() / slabs}, own = tiles[slab];
      const CallOptions options{.place = wide || own.begin >= own.end ? ty_tile_range{}
                                                                      : a.data((own.begin + own.end) / 2, 0)};
      flow.call(options, gemm, a.indptr(0, 0), a.indices(own, 0), a.data(own, 0), b(all_rows(b), j),
                c(rows, j));
    }
  }
  return c;
}

}  // namespace tileyard::sparse
