// The dependencies among the columns of a Cholesky factor, and their lengths, found without forming it.
#pragma once

#include "kernels/tile/sparse/graph.h"

namespace tileyard::sparse {

// Columns are numbered in postorder, and of a column's children the longest comes last.
struct EliminationTree {
  // Its own order differs from `wanted`, but gives the same fill.
  EliminationTree(const Graph& graph, Vertices wanted);

  Vertices order;   // the graph's vertex of each column
  Vertices parent;  // the first row below the diagonal, or -1
  Vertices length;  // the number of entries, with the diagonal
};

}  // namespace tileyard::sparse
