// Moves one tile between memory and its place in a .npy file. Any thread may call. Failures are thrown as
// Error.
#pragma once

#include <tileyard/tile.h>

#include "agent/files/open_file.h"
#include "core/formats/npy_header.h"

namespace tileyard {

void read_npy_tile(const OpenFile& file, const NpyHeader& header, Tile<void> tile);

// The file is in Fortran order, of the tile's type, and starts as zeros. A symmetric tile fills its mirror
// too.
void write_npy_tile(const OpenFile& file, Index data_offset, Tile<const void> tile);

}  // namespace tileyard
