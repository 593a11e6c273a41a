#include "kernels/tile/sparse/elimination_tree.h"

#include <numeric>
#include <utility>

namespace tileyard::sparse {
namespace {

Vertices ascending(const Graph& graph) {
  Vertices all = graph.for_each_vertex();
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Vertices places_in(const Graph& graph, const Vertices& order) {
  Vertices places = graph.for_each_vertex();
  find_places(order, places);
  return places;
}

// Liu's algorithm: row j adopts the roots of the trees that hold its entries.
Vertices parents_of(const Graph& graph, const Vertices& order) {
  const Vertices place = places_in(graph, order);
  Vertices parent = graph.for_each_vertex(-1), shortcut = graph.for_each_vertex(-1);
  for (Vertex j = 0; j < graph.size(); ++j) {
    for (const Vertex neighbour : graph.neighbours(order[j])) {
      for (Vertex i = place[neighbour]; i >= 0 && i < j; i = std::exchange(shortcut[i], j)) {
        if (shortcut[i] < 0) parent[i] = j;
      }
    }
  }
  return parent;
}

Vertices subtree_sizes(const Vertices& parent) {
  Vertices size(parent.size(), 1, parent.get_allocator());
  for (Vertex j = 0; j < std::ssize(parent); ++j) {
    if (parent[j] >= 0) size[parent[j]] += size[j];
  }
  return size;
}

// Renumbers the columns in the postorder that takes siblings as they come in `sequence`.
void put_in_postorder(EliminationTree& tree, const Vertices& sequence) {
  const auto n = static_cast<Vertex>(sequence.size());
  const Vertices size = subtree_sizes(tree.parent);
  const auto workspace = sequence.get_allocator();
  Vertices start(n, workspace), taken(n + 1, workspace), number(n, workspace);
  for (const Vertex j : sequence) {
    start[j] = taken[tree.parent[j] + 1];
    taken[tree.parent[j] + 1] += size[j];
  }
  for (Vertex j = n - 1; j >= 0; --j) {
    if (tree.parent[j] >= 0) start[j] += start[tree.parent[j]];
    number[j] = start[j] + size[j] - 1;
  }
  for (Vertex& parent : tree.parent) parent = parent < 0 ? -1 : number[parent];
  for (Vertices* field : {&tree.order, &tree.parent, &tree.length}) {
    for (Vertex j = 0; j < n; ++j) start[number[j]] = (*field)[j];
    field->swap(start);
  }
}

// Gilbert, Ng and Peyton's algorithm. Row i of the factor is a subtree, and a column's length is the number
// of those that hold it. Each counts +1 at its leaves, -1 where the paths from two successive leaves meet,
// and -1 above its root, so that a sum over the descendants of a column gives 1 if it holds that column, and
// else 0.
Vertices column_lengths(const Graph& graph, const EliminationTree& tree) {
  const Vertices place = places_in(graph, tree.order), size = subtree_sizes(tree.parent);
  Vertices sum = graph.for_each_vertex(), last_leaf = graph.for_each_vertex(-1),
           merged_into = ascending(graph);
  const auto unfinished_ancestor = [&](Vertex v) {
    while (merged_into[v] != v) v = merged_into[v] = merged_into[merged_into[v]];
    return v;
  };
  for (Vertex j = 0; j < graph.size(); ++j) {
    if (size[j] == 1) ++sum[j];
    for (const Vertex neighbour : graph.neighbours(tree.order[j])) {
      const Vertex i = place[neighbour];
      if (i < j || last_leaf[i] > j - size[j]) continue;
      ++sum[j];
      if (last_leaf[i] >= 0) --sum[unfinished_ancestor(last_leaf[i])];
      last_leaf[i] = j;
    }
    if (tree.parent[j] < 0) continue;
    sum[tree.parent[j]] += sum[j] - 1;
    merged_into[j] = tree.parent[j];
  }
  return sum;
}

}  // namespace

EliminationTree::EliminationTree(const Graph& graph, Vertices wanted)
    : order(std::move(wanted)), parent(parents_of(graph, order)), length(graph.for_each_vertex()) {
  Vertices sequence = ascending(graph);
  put_in_postorder(*this, sequence);
  length = column_lengths(graph, *this);
  std::ranges::sort(sequence, {}, [&](Vertex j) { return std::pair(length[j], j); });
  put_in_postorder(*this, sequence);
}

}  // namespace tileyard::sparse
