// The graph of a Hermitian sparse matrix, and an order of elimination that keeps its factor sparse.
#pragma once

#include <span>

#include "kernels/tile/sparse/nested_dissection.h"

namespace tileyard::sparse {

// Has an edge for each entry below the diagonal. One task owns it.
class Graph {
 public:
  // `room` holds the edges, twice each, for as long as the graph lasts.
  Graph(const Pattern& pattern, Index rows, std::span<Vertex> room, Workspace& workspace);

  Vertex size() const { return static_cast<Vertex>(starts_.size() - 1); }
  Index edges() const { return starts_.back() / 2; }
  std::span<const Vertex> neighbours(Vertex v) const {
    return ends_.subspan(starts_[v], starts_[v + 1] - starts_[v]);
  }

  // A new vector in the workspace, with one number for each vertex.
  Vertices for_each_vertex(Vertex number = 0) const { return Vertices(size(), number, &workspace_); }

  // The vertices in the order of METIS's nested dissection. It is the same for the same graph.
  Vertices dissect();

 private:
  Workspace& workspace_;
  Vertices starts_;
  std::span<Vertex> ends_;
};

// Sets the place of each vertex in an order.
void find_places(std::span<const Vertex> order, std::span<Vertex> places);

}  // namespace tileyard::sparse
