// The dependencies among the columns of a Cholesky factor, and their lengths, found without forming it.
#pragma once

#include "kernels/tile/sparse/graph.h"

namespace tileyard::sparse {

// Columns are numbered in postorder, and of a column's children the longest comes last.
struct EliminationTree {
  // Its own order differs from `wanted`, but gives the same fill.
  EliminationTree(const Graph& graph, std::vector<Vertex> wanted);

  std::vector<Vertex> order;   // the graph's vertex of each column
  std::vector<Vertex> parent;  // the first row below the diagonal, or -1
  std::vector<Vertex> length;  // the number of entries, with the diagonal
};

}  // namespace tileyard::sparse
