// Between entries in any order and compressed rows.
#include <tileyard/kernel.h>

#include <cmath>
#include <iomanip>
#include <numeric>

#include "kernels/tile/inspection.h"
#include "kernels/tile/sparse/compressed_rows.h"

namespace tileyard::sparse {
namespace {

Vertex checked_index(const Tile<const double>& indices, Index k, const char* noun, Index extent) {
  const double index = indices[k];
  if (index >= 0 && index < static_cast<double>(extent) && index == std::floor(index)) {
    return static_cast<Vertex>(index);
  }
  const Index place = indices.first_row() + k + 1;
  throw Error(Reason::invalid_input,
              concat("element ", place, " of ", indices.array().name, " is ", std::setprecision(15), index,
                     ", which is no ", noun, " of a matrix with ", extent, " of them, counted from 0"),
              place);
}

// Sorts each row by column, and adds up duplicates in the order in which they were given.
template <class T>
void merge_duplicates(Tile<Index> indptr, const Chunks<Vertex>& columns, const Chunks<T>& values) {
  std::vector<std::pair<Vertex, T>> row;
  const auto by_column = [](const auto& a, const auto& b) { return a.first < b.first; };
  Index kept = 0;
  for (Index i = 0; i + 1 < indptr.size(); ++i) {
    row.clear();
    for (Index k = indptr[i]; k < indptr[i + 1]; ++k) row.emplace_back(columns[k], values[k]);
    if (!std::is_sorted(row.begin(), row.end(), by_column))
      std::stable_sort(row.begin(), row.end(), by_column);
    indptr[i] = kept;
    for (const auto& [column, value] : row) {
      if (kept > indptr[i] && columns[kept - 1] == column) {
        values[kept - 1] += value;
      } else {
        columns[kept] = column;
        values[kept++] = value;
      }
    }
  }
  indptr[indptr.size() - 1] = kept;
}

// A counting sort by row.
template <class T>
void sparse_compress(Tiles<const T> given, Tiles<const double> rows, Tiles<const double> cols,
                     Tile<Index> indptr, Tiles<Vertex> indices, Tiles<T> data, Index width, Mirror mirror) {
  const Index height = indptr.size() - 1;
  require_fit(rows.size() == given.size() && cols.size() == given.size() && width <= kMostRows &&
              (mirror == Mirror::general || height == width));
  const auto for_each_entry = [&](const auto& visit) {
    for (Index t = 0; t < given.size(); ++t) {
      const Tile<const T> value = given[t];
      const Tile<const double> row = rows[t], col = cols[t];
      require_fit(row.size() == value.size() && col.size() == value.size());
      for (Index k = 0; k < value.size(); ++k) {
        const Vertex i = checked_index(row, k, "row", height), j = checked_index(col, k, "column", width);
        visit(i, j, value[k]);
        if (mirror == Mirror::general || i == j) continue;
        visit(j, i,
              mirror == Mirror::skew        ? -value[k]
              : mirror == Mirror::hermitian ? conjugate(value[k])
                                            : value[k]);
      }
    }
  };
  std::ranges::fill(indptr, 0);
  for_each_entry([&](Vertex i, Vertex /*j*/, T /*value*/) { ++indptr[i + 1]; });
  const Index total = std::reduce(indptr.begin(), indptr.end());
  // indptr[i + 1] is the start of row i now, and its end once the row is filled.
  std::exclusive_scan(indptr.begin(), indptr.end(), indptr.begin(), Index{0});

  const Chunks<Vertex> columns(indices);
  const Chunks<T> values(data);
  columns.require_cut_like(values);
  require_fit(columns.begin() == 0 && total <= columns.end());
  for_each_entry([&](Vertex i, Vertex j, T value) {
    const Index k = indptr[i + 1]++;
    columns[k] = j;
    values[k] = value;
  });
  merge_duplicates(indptr, columns, values);
}

void sparse_entry_rows(Tile<const Index> indptr, Tile<double> rows) {
  const Index* next = std::upper_bound(indptr.begin(), indptr.end(), rows.first_row());
  for (Index k = 0; k < rows.size(); ++k) {
    while (next != indptr.end() && *next <= rows.first_row() + k) ++next;
    rows[k] = static_cast<double>(next - indptr.begin() - 1);
  }
}

TILEYARD_GENERIC_KERNEL(
    sparse_compress, .parameters = "values, row_indices, col_indices, indptr, indices, data, cols, symmetry",
    .summary = "Sorts entries into compressed rows, and adds up duplicates.");
TILEYARD_KERNEL(sparse_entry_rows, .parameters = "indptr, rows",
                .summary = "The row of each entry of a sparse matrix.");

}  // namespace
}  // namespace tileyard::sparse
