// The entries of a coordinate file, tile by tile.
#pragma once

#include "core/formats/matrix_reader.h"

namespace tileyard {

// Sorts a few million at a time. Those of one place keep their order, and so their sum keeps its bits.
std::unique_ptr<MatrixReader> sort_entries(std::unique_ptr<MatrixReader> plain, const Layout& layout);

}  // namespace tileyard
