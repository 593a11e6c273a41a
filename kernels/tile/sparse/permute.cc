// The matrix in the order of elimination, and from it the rows of each front.
#include <tileyard/kernel.h>

#include <numeric>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/sparse/front.h"
#include "kernels/tile/sparse/graph.h"

namespace tileyard::sparse {
namespace {

// From the lower triangle of A, that of P A Pᵀ in compressed columns, whose rows are in no order. `place` is
// scratch.
template <class T>
void sparse_permute(Tile<const Index> indptr, Tiles<const Vertex> indices, Tiles<const T> data,
                    Tile<const Vertex> order, Tile<Index> starts, Tile<Vertex> rows, Tile<T> values,
                    Tile<Vertex> place) {
  require_fit(order.size() == indptr.size() - 1 && starts.size() == indptr.size() &&
              rows.size() == values.size() && place.size() == order.size());
  const Pattern pattern(indptr, indices);
  const Chunks<const T> given(data);
  given.require_cut_like(pattern.columns());
  find_places({order.begin(), order.end()}, {place.begin(), place.end()});
  const auto for_each_entry = [&](const auto& visit) {
    for (Index i = 0; i < order.size(); ++i) {
      for (Index k = pattern.begin(i); k < pattern.end(i) && pattern.column(k) <= i; ++k) {
        visit(place[i], place[pattern.column(k)], k);
      }
    }
  };
  std::ranges::fill(starts, 0);
  for_each_entry([&](Vertex i, Vertex j, Index /*k*/) { ++starts[std::min(i, j) + 1]; });
  require_fit(std::reduce(starts.begin(), starts.end()) <= rows.size());
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
  for_each_entry([&](Vertex i, Vertex j, Index k) {
    const Index to = starts[std::min(i, j) + 1]++;
    rows[to] = std::max(i, j);
    values[to] = i >= j ? given[k] : conjugate(given[k]);
  });
}

// A front's rows are its pivots, the rows of their entries, and the rows of its children's updates. The last
// two tiles are scratch.
void sparse_front_rows(Tile<const Index> table, Tile<const Index> starts, Tile<const Vertex> entry_rows,
                       Tile<Vertex> rows, Tile<Vertex> last_seen_in, Tile<Vertex> orphans) {
  const std::span<const Front> fronts = fronts_in(table);
  const Index n = starts.size() - 1;
  require_fit(starts[0] == 0 && std::ranges::is_sorted(starts) && starts[n] <= entry_rows.size());
  require_fit(last_seen_in.size() == n && orphans.size() >= std::ssize(fronts));
  std::ranges::fill(last_seen_in, -1);
  Index waiting = 0;
  for (Vertex f = 0; f < std::ssize(fronts); ++f) {
    const Front& front = fronts[f];
    require_fit(front.lies_within(n, rows.size()));
    Vertex* const own = &rows[front.rows_start];
    std::iota(own, own + front.pivots, static_cast<Vertex>(front.first));
    Index count = front.pivots;
    const auto add = [&](Vertex row) {
      require_fit(row < n);
      if (row < front.first + front.pivots || std::exchange(last_seen_in[row], f) == f) return;
      require_fit(count < front.height);
      own[count++] = row;
    };
    for (Index k = starts[front.first]; k < starts[front.first + front.pivots]; ++k) add(entry_rows[k]);
    for (; waiting > 0 && fronts[orphans[waiting - 1]].parent == f; --waiting) {
      const Front& child = fronts[orphans[waiting - 1]];
      for (Index i = child.pivots; i < child.height; ++i) add(rows[child.rows_start + i]);
    }
    require_fit(count == front.height);
    std::sort(own + front.pivots, own + count);
    if (front.parent >= 0) orphans[waiting++] = f;
  }
}

TILEYARD_GENERIC_KERNEL(sparse_permute,
                        .parameters = "indptr, indices, data, order, starts, rows, values, places",
                        .summary = "The lower triangle of a reordered sparse matrix, by columns.");
TILEYARD_KERNEL(sparse_front_rows, .parameters = "fronts, starts, entry_rows, rows, marks, orphans",
                .summary = "The rows of each front of a sparse Cholesky factor.");

}  // namespace
}  // namespace tileyard::sparse
