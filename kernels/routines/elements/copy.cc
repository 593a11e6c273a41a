// Routines that give the same elements in another type, layout or order.
#include <tileyard/arrays/ndarray.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/element.h"
#include "kernels/routines/basics/reduce.h"
#include "kernels/tile/elementwise/handles.h"
#include "kernels/tile/numbers/element_cast.h"

namespace tileyard {
namespace {

constinit const Kernel find_unfit("find_unfit");
constinit const Kernel find_complex_symmetry("find_complex_symmetry");

// Each counts as the SDK's enumeration does, which starts at 1.
enum class TypeChoice {};
enum class StructureChoice { same };
enum class DistributionChoice { same };
constexpr const char* choices(TypeChoice) {
  return "float32|float64|complex64|complex128|int32|int64|bool|int8|int16|uint8|uint16";
}
constexpr const char* choices(StructureChoice) { return "same|full|lower|upper|symmetric"; }
constexpr const char* choices(DistributionChoice) {
  return "same|block_cyclic|row_cyclic|column_cyclic|blocks|single|replicated";
}

Array copy(Flow& flow, const NdArray& a) { return copy_as(flow, a, a.spec()); }

void require_fit(Flow& flow, const Array& a, ElementType type, bool exact) {
  if (!may_not_fit(a.type(), type) || (is_integer(a.type()) && !exact)) return;
  const double position = reduce(flow, a, Fold::min, HUGE_VAL, [&](const Loop& loop, RunningTiles out) {
    flow.call_each(loop, find_unfit, a(kI, kJ), out, type, exact);
  });
  if (!std::isfinite(position)) return;
  const Index row = static_cast<Index>(position) % a.rows();
  const Index col = static_cast<Index>(position) / a.rows();
  const Value x = element(flow, a, row, col);
  const bool imaginary = x.complex().imag() != 0;
  const std::string number = x.is_integer() ? concat(x.integer())
                             : imaginary    ? "an imaginary part of " + concat(x.complex().imag())
                                            : concat(x.complex().real());
  throw Error(Reason::invalid_input,
              concat(a.name(), " has ", imaginary && is_complex(type) ? "too large a number" : number,
                     " at row ", row + 1, a.is_vector() ? "" : concat(", column ", col + 1),
                     ", which does not fit ", name_of(type),
                     imaginary && !is_complex(type) ? ": choose a complex type, or take the real part first"
                                                    : ": choose a type that holds it"),
              row + 1);
}

Array convert(Flow& flow, const NdArray& a, TypeChoice type, bool exact) {
  ArraySpec spec = a.spec();
  spec.type = static_cast<ElementType>(static_cast<int>(type) + TY_FLOAT32);
  require_fit(flow, a, spec.type, exact);
  return copy_as(flow, a, spec);
}

// The structure `symmetric` is Hermitian, and would make another matrix of a complex symmetric one.
void refuse_complex_symmetry(Flow& flow, const Array& given) {
  const Index tile = square_tiled(given).tile_height;
  const Array a = conform(flow, given, given.type(), tile, tile);
  const auto find = [&](const Loop& loop, RunningTiles out) {
    Loop pairs = loop;
    if (a.structure() != Structure::full) {
      flow.call_each(loop, tile::laset, out, HUGE_VAL, HUGE_VAL);
      pairs.most_gap = 0;
    }
    flow.call_each(pairs, find_complex_symmetry, a(kI, kJ), a(kJ, kI), out);
  };
  const double position = reduce(flow, a, Fold::min, HUGE_VAL, find, true);
  if (!std::isfinite(position)) return;
  const Index row = static_cast<Index>(position) % a.rows() + 1;
  const Index col = static_cast<Index>(position) / a.rows() + 1;
  throw Error(Reason::invalid_input,
              concat(a.name(), " is not Hermitian: the element at row ", row, ", column ", col,
                     row == col ? " is not real" : " equals its mirror image, and not the conjugate of that",
                     ". The structure symmetric means Hermitian for complex numbers, so store it as full"),
              row);
}

Array redistribute(Flow& flow, const NdArray& a, Index tile, Index tile_width,
                   DistributionChoice distribution, StructureChoice structure, Index grid_rows,
                   Index grid_cols) {
  if (tile < 0 || tile_width < 0) throw invalid_input("a tile size must be positive, or 0 to keep it");
  if (!std::in_range<std::int32_t>(grid_rows) || !std::in_range<std::int32_t>(grid_cols)) {
    throw invalid_input("a grid of ", grid_rows, " x ", grid_cols, " does not fit the cluster");
  }
  ArraySpec spec = a.spec();
  if (structure != StructureChoice::same) spec.structure = static_cast<Structure>(structure);
  if (tile > 0) spec.tile_height = spec.tile_width = tile;
  if (tile_width > 0) spec.tile_width = tile_width;
  if (tile == 0 && tile_width == 0 && spec.structure != Structure::full) {
    spec.tile_height = spec.tile_width = square_tiled(a).tile_height;
  }
  const bool has_grid = grid_rows != 0 || grid_cols != 0;
  if (distribution != DistributionChoice::same || has_grid) {
    const bool named = distribution != DistributionChoice::same;
    spec.distribution = named ? static_cast<Distribution>(distribution) : Distribution::block_cyclic;
    spec.grid_rows = static_cast<std::int32_t>(grid_rows);
    spec.grid_cols = static_cast<std::int32_t>(grid_cols);
  }
  if (has_grid && spec.distribution != Distribution::block_cyclic) {
    throw invalid_input("only block_cyclic takes a grid, not ", name_of(spec.distribution));
  }
  Array result = flow.create(spec);
  if (is_complex(a.type()) && spec.structure == Structure::symmetric && a.structure() != spec.structure)
    refuse_complex_symmetry(flow, a);
  assign(flow, a, result);
  return result;
}

Array transpose(Flow& flow, const Array& a, bool conjugate) {
  if (a.is_vector()) return conjugate ? flow.invoke("conj", {a}).array() : copy_as(flow, a, a.spec());
  const Trans trans = conjugate ? Trans::c : Trans::t;
  if (a.structure() != Structure::symmetric || !is_complex(a.type())) return copy_transposed(flow, a, trans);
  // One triangle would lose the signs of zero imaginary parts.
  ArraySpec spec = a.spec();
  spec.structure = Structure::full;
  Array whole = flow.create(spec);
  assign(flow, a, whole, {.trans = trans});
  return whole;
}

Array as_vector(Flow& flow, const Array& a) {
  if (a.cols() != 1 && a.rows() == 1) return copy_transposed(flow, a, Trans::t, 1);
  if (a.cols() != 1) throw invalid_input("as_vector needs one column or one row, not ", describe(a));
  ArraySpec spec = a.spec();
  spec.structure = Structure::full;
  spec.dimensions = 1;
  return copy_as(flow, a, spec);
}

Array as_matrix(Flow& flow, const NdArray& a) {
  ArraySpec spec = a.spec();
  spec.dimensions = 2;
  return copy_as(flow, a, spec);
}

TILEYARD_ROUTINE(copy, .parameters = "A", .summary = "A new array with the same elements and layout.");
TILEYARD_ROUTINE(convert, .parameters = "A, type, exact=false",
                 .summary = "A copy with another element type, which must hold every element.");
TILEYARD_ROUTINE(
    redistribute,
    .parameters = "A, tile=0, tile_width=0, distribution=same, structure=same, grid_rows=0, grid_cols=0",
    .summary = "A copy with other tiles, another distribution or another structure.");
TILEYARD_ROUTINE(transpose, .parameters = "A, conjugate=false", .summary = "The transpose, or the adjoint.");
TILEYARD_COMMAND(transpose, .parameters = {{"A", "The matrix."}, {"conjugate", "Conjugate it too."}},
                 .examples = {"A.npy -o At.npy"});
TILEYARD_ROUTINE(as_vector, .parameters = "A", .summary = "A matrix of one column or one row, as a vector.");
TILEYARD_ROUTINE(as_matrix, .parameters = "A",
                 .summary = "An array as a matrix of its first extent by the rest.");

}  // namespace
}  // namespace tileyard
