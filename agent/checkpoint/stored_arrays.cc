#include "agent/checkpoint/stored_arrays.h"

#include "agent/checkpoint/tile_file.h"
#include "agent/host/failure.h"

namespace tileyard {

SavedFiles save_arrays(const NumberedTiles& arrays, const std::string& prefix, AgentId self,
                       std::int32_t agents) {
  TileFileWriter writer(prefix, self);
  tile_file::TileIndex index;
  index.set_agent(index_of(self));
  index.set_agents(agents);
  for (const auto& [id, stored] : arrays) {
    const Layout& layout = stored->layout();
    tile_file::IndexedArray& indexed = add_array(index, static_cast<std::uint64_t>(id), layout);
    layout.for_each_tile([&](Index i, Index j) {
      if (!saves(layout, self, i, j)) return;
      const auto tile = static_cast<std::uint32_t>(i + j * layout.tile_rows());
      add_tile(indexed, tile, 0, writer.add(*stored, i, j));
    });
  }
  writer.finish(index);
  return {{writer.path()}, writer.bytes(), writer.bytes()};
}

void load_arrays(const NumberedTiles& arrays, SharedReads& reads, std::int64_t use,
                 const std::vector<std::string>& paths) {
  TileFileSet files(reads, use, paths);
  for (const auto& [id, stored] : arrays) {
    Index wanted = 0;
    stored->layout().for_each_tile([&](Index, Index) { ++wanted; });
    if (files.read(static_cast<std::uint64_t>(id), *stored,
                   [](Index, Index, std::uint64_t) { return true; }) != wanted)
      throw Error(kDataLost, concat("the checkpoint of ", paths.front(), " lacks tiles of the array"));
  }
}

}  // namespace tileyard
