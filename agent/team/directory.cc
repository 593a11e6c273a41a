#include "agent/team/directory.h"

namespace tileyard {
namespace {

Index bytes_of_tile(const Layout& layout, Index i, Index j) {
  return layout.height(i) * layout.width(j) * size_of(layout.type());
}

}  // namespace

Directory::Directory(std::span<const StepArray> arrays, int size) : arrays_(arrays), counts_(size, 0) {
  for (const StepArray& named : arrays) {
    const FlowArray& array = *named.array;
    Numbering& numbering = numberings_.emplace_back(counts_, std::vector<std::int32_t>(named.tiles.size()));
    const bool replicated = array.layout().replicated();
    std::vector<std::int32_t> held(size, 0);
    array.layout().for_each_tile([&](Index i, Index j) {
      numbering.within[i + j * array.tile_rows] = held[replicated ? 0 : index_of(array.owner(i, j))]++;
    });
    for (int rank = 0; rank < size; ++rank) counts_[rank] += held[replicated ? 0 : rank];
  }
}

void Directory::fill(GlobalMemory& memory, Entry* list) const {
  for (const StepArray& named : arrays_) {
    const Layout& layout = named.array->layout();
    layout.for_each_tile([&](Index i, Index j) {
      const std::byte* data = named.tiles[i + j * layout.tile_rows()];
      if (data == nullptr) return;
      const ty_pointer pointer =
          memory.pointer_to(memory.add_tile(data, bytes_of_tile(layout, i, j), named.written));
      *list++ = {pointer.offset, pointer.address, pointer.key};
    });
  }
}

Directory::Place Directory::place_of(const ty_array* array, bool written, Index i, Index j, int rank) const {
  const auto named = std::ranges::find_if(arrays_, [&](const StepArray& a) { return a.array == array; });
  if (named == arrays_.end() || (written && !named->written)) {
    throw invalid_input("a member ", written ? "writes " : "reads ", array->name,
                        ", but its step does not name it in `", written ? "writes" : "reads", "`");
  }
  const Layout& layout = named->array->layout();
  if (i < 0 || j < 0 || i >= layout.tile_rows() || j >= layout.tile_cols() || !layout.stores(i, j)) {
    throw invalid_input(array->name, " stores no tile (", i, ", ", j, "): it has ", layout.tile_rows(), " x ",
                        layout.tile_cols(), ", and is ", name_of(layout.structure()));
  }
  if (rank < 0 || rank >= std::ssize(counts_) || !layout.holds(AgentId{rank}, i, j))
    throw invalid_input("member ", rank, " does not hold tile (", i, ", ", j, ") of ", array->name);
  const Numbering& numbering = numberings_[named - arrays_.begin()];
  return {numbering.first[rank] + numbering.within[i + j * layout.tile_rows()], bytes_of_tile(layout, i, j)};
}

}  // namespace tileyard
