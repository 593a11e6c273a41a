#include "agent/jobs/data_requests.h"

#include <cstring>

#include "agent/jobs/job_messages.h"
#include "core/layout/entry_sum.h"
#include "core/layout/rectangle.h"
#include "core/workflow/messages.h"

namespace tileyard {
namespace {

struct Place {
  PinnedTile tile;
  std::byte* data;
  Strides strides;
};

Place find_in_tile(TileSet& stored, const Rectangle& area, PinnedTile::Use use) {
  const Layout& layout = stored.layout();
  const Index height = layout.info().tile_height;
  const Index width = layout.info().tile_width;
  const bool in_one_tile = contains(layout, area) && area.size() > 0 &&
                           area.row % height + area.rows <= height && area.col % width + area.cols <= width;
  const Index i = area.row / height, j = area.col / width;
  if (!in_one_tile || !stored.holds(i, j) || layout.packed())
    throw invalid_input("element (", area.row, ", ", area.col, ") is not in a tile of this agent");
  const bool whole = use != PinnedTile::Use::read && area.size() == layout.height(i) * layout.width(j);
  PinnedTile tile(stored, i, j, whole && area.size() > 1 ? PinnedTile::Use::overwrite : use);
  const Strides strides{1, layout.height(i)};
  std::byte* data =
      tile.data() + strides.offset(area.row % height, area.col % width) * size_of(layout.type());
  return {std::move(tile), data, strides};
}

void copy_pieces(const internal::DataRequest& request, TileSet& stored, std::string& reply) {
  const ElementType type = stored.layout().type();
  std::vector<Rectangle> pieces;
  std::size_t bytes = 0;
  for (const internal::Piece& piece : request.pieces()) {
    const Rectangle area{piece.row(), piece.col(), piece.rows(), piece.cols()};
    if (!contains(stored.layout(), area)) throw invalid_input("a piece lies outside its array");
    pieces.push_back(area);
    bytes += area.size() * size_of(type);
  }
  if (request.read())
    reply.resize(bytes);
  else if (request.data().size() != bytes)
    throw invalid_input("a block's data do not fit its pieces");

  Index offset = 0;
  for (const Rectangle& area : pieces) {
    const Place place =
        find_in_tile(stored, area, request.read() ? PinnedTile::Use::read : PinnedTile::Use::change);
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
void add_entries(const v1::Entries& entries, TileSet& stored) {
  if (entries.cols_size() != entries.rows_size() ||
      entries.data().size() != entries.rows_size() * sizeof(T)) {
    throw invalid_input("entries have unequal numbers of rows, columns and values");
  }
  for (int k = 0; k < entries.rows_size(); ++k) {
    T value;
    std::memcpy(&value, entries.data().data() + k * sizeof(T), sizeof(T));
    const Place place =
        find_in_tile(stored, {entries.rows(k), entries.cols(k), 1, 1}, PinnedTile::Use::change);
    T& element = *reinterpret_cast<T*>(place.data);
    if (!add_entry_to(element, value)) throw invalid_input(kEntriesOverflow);
  }
}

}  // namespace

std::shared_ptr<TileSet> zero_tiles(const v1::Layout& layout, Executor& executor) {
  const absl::StatusOr<Layout> resolved = layout_from(layout, executor.agents());
  if (!resolved.ok()) throw invalid_input(resolved.status().message());
  return executor.store().create(*resolved);
}

std::shared_ptr<TileSet> stored_tiles(std::uint64_t storage, Executor& executor) {
  if (auto tiles = executor.kept().find(StorageId{storage})) return tiles;
  throw Error(Reason::failed, concat("agent ", index_of(executor.self()), " does not have the array"));
}

internal::DataReply serve(const internal::DataRequest& request, Executor& executor) {
  internal::DataReply reply;
  reply.set_agent(index_of(executor.self()));
  try {
    if (request.has_create())
      executor.kept().put(StorageId{request.storage()}, zero_tiles(request.create(), executor));
    if (request.pieces().empty() && !request.has_entries()) return reply;
    const std::shared_ptr<TileSet> stored = stored_tiles(request.storage(), executor);
    copy_pieces(request, *stored, *reply.mutable_data());
    with_any_type(stored->layout().type(), [&]<class T>() { add_entries<T>(request.entries(), *stored); });
  } catch (const Error& error) {
    *reply.mutable_error() = to_message(Failure{error.reason(), error.what()});
  }
  return reply;
}

}  // namespace tileyard
