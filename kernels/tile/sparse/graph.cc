#include "kernels/tile/sparse/graph.h"

#include <numeric>

namespace tileyard::sparse {

Graph::Graph(const Pattern& pattern, Index rows, std::span<Vertex> room, Workspace& workspace)
    : workspace_(workspace), starts_(rows + 1, &workspace) {
  const auto for_each_edge = [&](const auto& visit) {
    for (Vertex i = 0; i < rows; ++i) {
      for (Index k = pattern.begin(i); k < pattern.end(i) && pattern.column(k) < i; ++k)
        visit(i, pattern.column(k));
    }
  };
  Index total = 0;
  for_each_edge([&](Vertex i, Vertex j) { ++starts_[i + 1], ++starts_[j + 1], total += 2; });
  if (total > std::ssize(room)) {
    throw invalid_input("the matrix has ", total / 2, " entries below its diagonal, but at most ",
                        room.size() / 2, " can be ordered");
  }
  ends_ = room.first(total);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0);
  for_each_edge([&](Vertex i, Vertex j) {
    ends_[starts_[i + 1]++] = j;
    ends_[starts_[j + 1]++] = i;
  });
}

// Vertices without edges cause no fill, and METIS is slow on many of them. They go first, and it sees the
// rest.
Vertices Graph::dissect() {
  Vertices order(&workspace_), connected(&workspace_), starts(1, 0, &workspace_), number = for_each_vertex();
  for (Vertices* list : {&order, &connected, &starts}) list->reserve(starts_.size());
  for (Vertex v = 0; v < size(); ++v) {
    if (neighbours(v).empty()) {
      order.push_back(v);
      continue;
    }
    number[v] = static_cast<Vertex>(connected.size());
    connected.push_back(v);
    starts.push_back(starts_[v + 1]);
  }
  if (connected.empty()) return order;
  for (Vertex& end : ends_) end = number[end];
  for (const Vertex v : nested_dissection(starts, ends_, workspace_)) order.push_back(connected[v]);
  for (Vertex& end : ends_) end = connected[end];
  return order;
}

void find_places(std::span<const Vertex> order, std::span<Vertex> places) {
  std::ranges::fill(places, -1);
  for (Vertex place = 0; place < std::ssize(order); ++place) {
    const Vertex v = order[place];
    if (v < 0 || v >= std::ssize(order) || places[v] >= 0)
      throw invalid_input("the order is not a permutation");
    places[v] = place;
  }
}

}  // namespace tileyard::sparse
