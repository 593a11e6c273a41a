// METIS's ordering, made repeatable and kept within the agent's budget.
#pragma once

#include <span>

#include "kernels/tile/sparse/compressed_rows.h"
#include "kernels/tile/sparse/workspace.h"

namespace tileyard::sparse {

using Vertices = std::pmr::vector<Vertex>;

// Vertex v has the neighbours from ends[starts[v]] up to ends[starts[v + 1]]. The same graph gives the same
// order. Throws std::bad_alloc if the workspace is too small.
Vertices nested_dissection(std::span<Vertex> starts, std::span<Vertex> ends, Workspace& workspace);

}  // namespace tileyard::sparse
