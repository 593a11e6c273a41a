// The entries of a sparse matrix in other forms: as a list, or as a dense tile.
#include <tileyard/kernel.h>

#include <numeric>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/sparse/compressed_rows.h"

namespace tileyard::sparse {
namespace {

template <class T>
void sparse_list(Tile<const Index> indptr, Tiles<const Vertex> indices, Tiles<const T> data, Tile<T> values,
                 Tile<double> rows, Tile<double> cols, Index first, double factor) {
  const Pattern pattern(indptr, indices);
  const Chunks<const T> entries(data);
  entries.require_cut_like(pattern.columns());
  require_fit(first >= 0 && rows.size() == values.size() && cols.size() == values.size());
  for (Index i = 0; i + 1 < indptr.size(); ++i) {
    require_fit(pattern.end(i) <= values.size() - first);
    for (Index k = pattern.begin(i); k < pattern.end(i); ++k) {
      values[first + k] = entries[k] * static_cast<Real<T>>(factor);
      rows[first + k] = static_cast<double>(i);
      cols[first + k] = static_cast<double>(pattern.column(k));
    }
  }
}

void sparse_count_up(OutTile<double> x) { std::iota(x.data(), x.data() + x.size(), 0.0); }

template <class T>
void sparse_expand(Tile<const Index> indptr, Tiles<const Vertex> indices, Tiles<const T> data, OutTile<T> a) {
  const Pattern pattern(indptr, indices);
  const Chunks<const T> entries(data);
  entries.require_cut_like(pattern.columns());
  require_fit(a.first_row() + a.rows() < indptr.size());
  std::fill_n(a.data(), a.size(), T(0));
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index k = pattern.begin(a.first_row() + i); k < pattern.end(a.first_row() + i); ++k) {
      const Index j = pattern.column(k) - a.first_col();
      if (j >= 0 && j < a.cols()) a(i, j) = entries[k];
    }
  }
}

TILEYARD_GENERIC_KERNEL(sparse_list, .parameters = "indptr, indices, data, values, rows, cols, first, factor",
                        .summary = "Lists a multiple of a sparse matrix's entries, from a given place on.");
TILEYARD_KERNEL(sparse_count_up, .parameters = "X", .summary = "Fills a tile with 0, 1, 2 and so on.");
TILEYARD_GENERIC_KERNEL(sparse_expand, .parameters = "indptr, indices, data, A",
                        .summary = "One dense tile of a sparse matrix.");

}  // namespace
}  // namespace tileyard::sparse
