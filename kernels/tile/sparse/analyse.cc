// The symbolic step of a sparse Cholesky factorisation: all that follows from where the entries are.
#include <tileyard/kernel.h>

#include <cstring>

#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/sparse/elimination_tree.h"
#include "kernels/tile/sparse/front.h"

namespace tileyard::sparse {
namespace {

// Many cluster sizes divide it. A solve takes a task for each page.
constexpr Index kUsualPages = 48;
constexpr Index kLargestUsualPage = Index{1} << 24;

Index entries_of(Index pivots, Index height) { return pivots * height - pivots * (pivots - 1) / 2; }

// The narrower a front, the more zeros it may hold in return for fewer and larger calls of BLAS.
bool tolerates(Index pivots, Index height, Index zeros) {
  const double share = pivots <= 4 ? 1 : pivots <= 16 ? 0.5 : pivots <= 64 ? 0.12 : 0.04;
  return static_cast<double>(zeros) <= share * static_cast<double>(entries_of(pivots, height));
}

// Relaxed supernodes, from the last column down. Each run of columns with the same rows joins the front after
// it if its parent is there, and the zeros are few. Returns the fronts in the start of `room`.
std::span<Front> find_fronts(const EliminationTree& tree, std::span<Front> room) {
  Index count = 0, zeros = 0;
  for (auto end = std::ssize(tree.parent); end > 0;) {
    Index first = end - 1;
    while (first > 0 && tree.parent[first - 1] == first && tree.length[first - 1] == tree.length[first] + 1)
      --first;
    const Front run{first, end - first, tree.length[first], tree.parent[end - 1], 0, 0};
    end = first;
    if (count > 0 && run.parent >= 0) {
      Front& next = room[count - 1];
      const Index pivots = run.pivots + next.pivots, height = run.pivots + next.height;
      const Index more = zeros + run.pivots * (height - run.height);
      if (run.parent < next.first + next.pivots && tolerates(pivots, height, more)) {
        next = {first, pivots, height, next.parent, 0, 0};
        zeros = more;
        continue;
      }
    }
    room[count++] = run;
    zeros = 0;
  }
  const std::span<Front> fronts = room.first(count);
  std::ranges::reverse(fronts);
  // So far a parent is a column.
  for (Front& front : fronts) {
    if (front.parent < 0) continue;
    front.parent = std::ranges::upper_bound(fronts, front.parent, {}, &Front::first) - fronts.begin() - 1;
  }
  return fronts;
}

FactorSizes lay_out(std::span<Front> fronts, Index tile) {
  Index unpaged = 0, tallest = 0;
  for (const Front& front : fronts) {
    unpaged += entries_of(front.pivots, front.height) + front.pivots * std::min(front.pivots, tile) / 2;
    tallest = std::max(tallest, front.height);
  }
  const Index usual = std::min(std::max(unpaged / kUsualPages + tallest, 4 * tile * tile), kLargestUsualPage);
  const Index page = std::max(usual, tallest);
  Index rows = 0, values = 0;
  for (Front& front : fronts) {
    front.rows_start = std::exchange(rows, rows + front.height);
    front.values_start = values;
    values = for_each_piece(front, tile, page, [](const Piece& /*piece*/) {});
  }
  return {.fronts = static_cast<double>(fronts.size()),
          .rows = static_cast<double>(rows),
          .values = static_cast<double>(values),
          .page = static_cast<double>(page)};
}

FactorSizes analyse(Graph& graph, Tile<Vertex> order, Tile<Index> table, Index tile) {
  const EliminationTree tree(graph, graph.dissect());
  std::ranges::copy(tree.order, order.begin());

  FactorSizes found =
      lay_out(find_fronts(tree, {reinterpret_cast<Front*>(table.data()), tree.order.size()}), tile);
  found.lower_entries = static_cast<double>(graph.edges() + graph.size());
  for (const double length : tree.length) {
    found.entries += length;
    found.flops += length * length;
  }
  return found;
}

// `edges` and `work` are scratch, and `table` has room for a front for each row.
void sparse_analyse(Task task, Tile<const Index> indptr, Tiles<const Vertex> indices, Tile<Vertex> order,
                    Tile<Vertex> edges, Tile<Index> table, Tile<double> sizes, Tiles<void> work, Index tile) {
  const Index n = indptr.size() - 1;
  require_fit(order.size() == n && table.size() == n * Front::kFields &&
              sizes.size() == FactorSizes::kFields && tile > 0 && tile <= kLargestUsualPage);
  Workspace workspace(work);
  FactorSizes found{};
  try {
    Graph graph(Pattern(indptr, indices), n, {edges.begin(), edges.end()}, workspace);
    if (task.stopping()) return;
    found = analyse(graph, order, table, tile);
  } catch (const std::bad_alloc&) {
    found.fronts = 0;
  }
  std::memcpy(sizes.data(), &found, sizeof found);
}

TILEYARD_KERNEL(
    sparse_analyse, .parameters = "indptr, indices, order, edges, fronts, sizes, work, tile",
    .summary = "Orders a sparse matrix by METIS, and finds the fronts and the size of its factor.");

}  // namespace
}  // namespace tileyard::sparse
