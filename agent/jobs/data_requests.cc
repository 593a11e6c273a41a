#include "agent/jobs/data_requests.h"

#include <cstring>

#include "agent/jobs/job_messages.h"
#include "core/layout/entry_sum.h"
#include "core/layout/rectangle.h"
#include "core/workflow/messages.h"

namespace tileyard {
namespace {

struct Place {
  std::byte* data;
  Strides strides;
};

Place find_in_tile(const StoredTiles& stored, const Rectangle& area) {
  const Layout& layout = stored.layout();
  const Index height = layout.info().tile_height;
  const Index width = layout.info().tile_width;
  const bool in_one_tile = contains(layout, area) && area.size() > 0 &&
                           area.row % height + area.rows <= height && area.col % width + area.cols <= width;
  std::byte* tile = in_one_tile ? stored.tile(area.row / height, area.col / width) : nullptr;
  if (tile == nullptr)
    throw invalid_input("element (", area.row, ", ", area.col, ") is not in a tile of this agent");
  const Strides strides{1, layout.height(area.row / height)};
  return {tile + strides.offset(area.row % height, area.col % width) * size_of(layout.type()), strides};
}

void copy_pieces(const internal::DataRequest& request, const StoredTiles& stored, std::string& reply) {
  const ElementType type = stored.layout().type();
  std::vector<std::pair<Rectangle, Place>> pieces;
  std::size_t bytes = 0;
  for (const internal::Piece& piece : request.pieces()) {
    const Rectangle area{piece.row(), piece.col(), piece.rows(), piece.cols()};
    pieces.emplace_back(area, find_in_tile(stored, area));
    bytes += area.size() * size_of(type);
  }
  if (request.read())
    reply.resize(bytes);
  else if (request.data().size() != bytes)
    throw invalid_input("a block's data do not fit its pieces");

  Index offset = 0;
  for (const auto& [area, place] : pieces) {
    const Strides packed = Strides::packed(area.rows, area.cols, request.column_major());
    if (request.read()) {
      copy_elements(type, area.rows, area.cols, place.data, place.strides,
                    reinterpret_cast<std::byte*>(reply.data()) + offset, packed);
    } else {
      copy_elements(type, area.rows, area.cols,
                    reinterpret_cast<const std::byte*>(request.data().data()) + offset, packed, place.data,
                    place.strides);
    }
    offset += area.size() * size_of(type);
  }
}

template <class T>
void add_entries(const v1::Entries& entries, const StoredTiles& stored) {
  if (entries.cols_size() != entries.rows_size() ||
      entries.data().size() != entries.rows_size() * sizeof(T)) {
    throw invalid_input("entries have unequal numbers of rows, columns and values");
  }
  for (int k = 0; k < entries.rows_size(); ++k) {
    T value;
    std::memcpy(&value, entries.data().data() + k * sizeof(T), sizeof(T));
    T& element = *reinterpret_cast<T*>(find_in_tile(stored, {entries.rows(k), entries.cols(k), 1, 1}).data);
    if (!add_entry_to(element, value)) throw invalid_input(kEntriesOverflow);
  }
}

}  // namespace

std::shared_ptr<StoredTiles> allocate_tiles(const v1::Layout& layout, Executor& executor) {
  const absl::StatusOr<Layout> resolved = layout_from(layout, executor.agents());
  if (!resolved.ok()) throw invalid_input(resolved.status().message());
  if (auto tiles = StoredTiles::zeros(executor.partition(), *resolved, executor.self())) return tiles;
  throw Error(Reason::out_of_memory,
              concat("agent ", index_of(executor.self()), " has no room for the array"));
}

std::shared_ptr<StoredTiles> stored_tiles(std::uint64_t storage, Executor& executor) {
  if (auto tiles = executor.store().find(StorageId{storage})) return tiles;
  throw Error(Reason::failed, concat("agent ", index_of(executor.self()), " does not have the array"));
}

internal::DataReply serve(const internal::DataRequest& request, Executor& executor) {
  internal::DataReply reply;
  reply.set_agent(index_of(executor.self()));
  try {
    if (request.has_create())
      executor.store().put(StorageId{request.storage()}, allocate_tiles(request.create(), executor));
    if (request.pieces().empty() && !request.has_entries()) return reply;
    const std::shared_ptr<StoredTiles> stored = stored_tiles(request.storage(), executor);
    copy_pieces(request, *stored, *reply.mutable_data());
    with_any_type(stored->layout().type(), [&]<class T>() { add_entries<T>(request.entries(), *stored); });
  } catch (const Error& error) {
    *reply.mutable_error() = to_message(Failure{error.reason(), error.what()});
  }
  return reply;
}

}  // namespace tileyard
