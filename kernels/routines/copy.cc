// Routines that give the same elements in another type, layout or order.
#include <tileyard/arrays/ndarray.h>

#include "kernels/routines/checks.h"
#include "kernels/routines/conform.h"

namespace tileyard {
namespace {

// Each counts as the SDK's enumeration does, which starts at 1.
enum class TypeChoice {};
enum class StructureChoice { same };
enum class DistributionChoice { same };
constexpr const char* choices(TypeChoice) { return "float32|float64|complex64|complex128|int32|int64"; }
constexpr const char* choices(StructureChoice) { return "same|full|lower|upper|symmetric"; }
constexpr const char* choices(DistributionChoice) {
  return "same|block_cyclic|row_cyclic|column_cyclic|blocks|single|replicated";
}

Array copy(Flow& flow, const NdArray& a) { return copy_as(flow, a, a.spec()); }

Array convert(Flow& flow, const NdArray& a, TypeChoice type) {
  ArraySpec spec = a.spec();
  spec.type = static_cast<ElementType>(static_cast<int>(type) + TY_FLOAT32);
  return copy_as(flow, a, spec);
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
  return copy_as(flow, a, spec);
}

Array transpose(Flow& flow, const Array& a, bool conjugate) {
  if (!a.is_vector()) return copy_transposed(flow, a, conjugate ? Trans::c : Trans::t);
  return conjugate ? flow.invoke("conj", {a}).array() : copy_as(flow, a, a.spec());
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
TILEYARD_ROUTINE(convert, .parameters = "A, type", .summary = "A copy with another element type.");
TILEYARD_ROUTINE(
    redistribute,
    .parameters = "A, tile=0, tile_width=0, distribution=same, structure=same, grid_rows=0, grid_cols=0",
    .summary = "A copy with other tiles, another distribution or another structure.");
TILEYARD_ROUTINE(transpose, .parameters = "A, conjugate=false", .summary = "The transpose, or the adjoint.");
TILEYARD_ROUTINE(as_vector, .parameters = "A", .summary = "A matrix of one column or one row, as a vector.");
TILEYARD_ROUTINE(as_matrix, .parameters = "A",
                 .summary = "An array as a matrix of its first extent by the rest.");

}  // namespace
}  // namespace tileyard
