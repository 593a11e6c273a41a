// Reads one tile from its place in a .npy file. Any thread may call. Failures are thrown as Error.
#pragma once

#include <tileyard/tile.h>

#include "agent/files/mapped_file.h"
#include "core/formats/npy/header.h"

namespace tileyard {

// An open .npy file.
struct NpySource {
  // A `vast` one may be larger than the host's memory.
  NpySource(OpenFile opened, const NpyHeader& parsed, bool vast);

  OpenFile file;
  NpyHeader header;
  bool vast;
  // Of a large file in C order, whose tiles are then transposed straight from the page cache. May be null.
  std::unique_ptr<MappedFile> mapped;
};

void read_npy_tile(const NpySource& source, Tile<void> tile);

}  // namespace tileyard
