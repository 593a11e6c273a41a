// Between entries in any order and compressed rows.
#include <tileyard/kernel.h>

#include <cmath>
#include <iomanip>
#include <numeric>
#include <ranges>

#include "kernels/tile/shapes/inspection.h"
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

// A stable sort of entries by column, in their own tiles. Long runs are merged in place, so that its memory
// does not grow with a row. One task owns it.
template <class T>
class RowSorter {
 public:
  RowSorter(const Chunks<Vertex>& columns, const Chunks<T>& values) : columns_(columns), values_(values) {}

  void sort(Index begin, Index end) {
    constexpr Index kMostCopied = Index{1} << 16;
    if (std::ranges::is_sorted(std::views::iota(begin, end), {}, column())) return;
    if (end - begin > kMostCopied) {
      const Index middle = std::midpoint(begin, end);
      sort(begin, middle);
      sort(middle, end);
      return merge(begin, middle, end);
    }
    copy_.clear();
    for (Index k = begin; k < end; ++k) copy_.emplace_back(columns_[k], values_[k]);
    std::ranges::stable_sort(copy_, {}, &std::pair<Vertex, T>::first);
    for (Index k = begin; k < end; ++k) std::tie(columns_[k], values_[k]) = copy_[k - begin];
  }

 private:
  auto column() const {
    return [this](Index k) { return columns_[k]; };
  }

  // Halves the longer run, and exchanges its far half with what belongs on this side of it in the other.
  void merge(Index begin, Index middle, Index end) {
    if (begin == middle || middle == end || columns_[middle - 1] <= columns_[middle]) return;
    const auto first = std::views::iota(begin, middle), second = std::views::iota(middle, end);
    Index left = std::midpoint(begin, middle), right = std::midpoint(middle, end);
    if (middle - begin >= end - middle)
      right = middle + (std::ranges::lower_bound(second, columns_[left], {}, column()) - second.begin());
    else
      left = begin + (std::ranges::upper_bound(first, columns_[right], {}, column()) - first.begin());
    reverse(left, middle);
    reverse(middle, right);
    reverse(left, right);
    const Index border = left + (right - middle);
    merge(begin, left, border);
    merge(border, right, end);
  }

  void reverse(Index begin, Index end) const {
    for (--end; begin < end; ++begin, --end) {
      std::swap(columns_[begin], columns_[end]);
      std::swap(values_[begin], values_[end]);
    }
  }

  const Chunks<Vertex>& columns_;
  const Chunks<T>& values_;
  std::vector<std::pair<Vertex, T>> copy_;
};

// Sorts each row by column, and adds up duplicates in the order in which they were given.
template <class T>
void merge_duplicates(Tile<Index> indptr, const Chunks<Vertex>& columns, const Chunks<T>& values) {
  RowSorter<T> sorter(columns, values);
  Index kept = 0;
  for (Index i = 0; i + 1 < indptr.size(); ++i) {
    const Index begin = std::exchange(indptr[i], kept), end = indptr[i + 1];
    sorter.sort(begin, end);
    for (Index k = begin; k < end; ++k) {
      if (kept > indptr[i] && columns[kept - 1] == columns[k]) {
        values[kept - 1] += values[k];
      } else {
        columns[kept] = columns[k];
        values[kept++] = values[k];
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
