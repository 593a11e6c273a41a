// A resident array as a member sees it: its own tiles, and global pointers to everyone's.
#pragma once

#include <tileyard/team/member.h>
#include <tileyard/value.h>

#include <vector>

namespace tileyard {

// The rank that holds tile (i, j), or -1 if the array is replicated. For routines and members.
inline int owner_of(const ty_flow* flow, const Array& array, Index i, Index j) {
  return flow->host->team->owner(&array.info(), i, j);
}

// The step must name the array: among those that it writes, unless T is const. Tiles are column-major, as in
// a kernel. The members must leave the copies of a replicated array equal.
template <class T>
class GlobalArray {
 public:
  GlobalArray(Member& member, const ty_array& array) : member_(&member), array_(&array) {
    if (array.type != static_cast<std::int32_t>(type_of<T>)) {
      throw invalid_input(array.name, " holds ", name_of(static_cast<ElementType>(array.type)),
                          ", but the team program needs ", name_of(type_of<T>));
    }
    if (tile_rows() == 0 || tile_cols() == 0) return;
    for (Index j = 0; j < tile_cols(); ++j) {
      for (Index i = 0; i < tile_rows(); ++i) {
        if (!stores(i, j) || owner(i, j) != member.rank()) continue;
        own_.push_back({const_cast<std::remove_const_t<T>*>(member.local(global(i, j))), height(i), width(j),
                        i * array.tile_height, j * array.tile_width, &array});
      }
    }
  }
  GlobalArray(Member& member, const Array& array) : GlobalArray(member, array.info()) {}

  const ty_array& info() const { return *array_; }
  Index rows() const { return array_->rows; }
  Index cols() const { return array_->cols; }
  Index tile_rows() const { return array_->tile_rows; }
  Index tile_cols() const { return array_->tile_cols; }
  Index tile_height() const { return array_->tile_height; }
  Index tile_width() const { return array_->tile_width; }
  Index height(Index i) const { return std::min(tile_height(), rows() - i * tile_height()); }
  Index width(Index j) const { return std::min(tile_width(), cols() - j * tile_width()); }
  bool stores(Index i, Index j) const {
    return array_->structure == TY_FULL || (array_->structure == TY_UPPER ? i <= j : i >= j);
  }
  // Of a replicated array, this member.
  int owner(Index i, Index j) const {
    const int rank = member_->host().owner(array_, i, j);
    return rank < 0 ? member_->rank() : rank;
  }

  // This member's tiles, column by column. They last as long as this object.
  std::vector<Tile<T>> own_tiles() const { return std::vector<Tile<T>>(own_.begin(), own_.end()); }
  // The first element of tile (i, j). The first use of another member's tiles fetches their addresses.
  GlobalPtr<T> global(Index i, Index j) const {
    ty_pointer raw{};
    detail::check(
        member_->host().tile(member_->raw(), array_, std::is_const_v<T> ? 0 : 1, i, j, owner(i, j), &raw));
    return GlobalPtr<T>(raw);
  }
  // The elements of a tile of this member, or of another on its host.
  std::span<T> local(Index i, Index j) const { return member_->view(global(i, j)); }
  // One element. The pointer reaches to the end of its tile.
  GlobalPtr<T> element(Index row, Index col = 0) const {
    if (row < 0 || row >= rows() || col < 0 || col >= cols()) {
      throw invalid_input("element (", row, ", ", col, ") is outside ", array_->name, ", which is ", rows(),
                          " x ", cols());
    }
    const Index i = row / tile_height();
    return global(i, col / tile_width()) + (row % tile_height() + col % tile_width() * height(i));
  }

 private:
  Member* member_;
  const ty_array* array_;
  std::vector<ty_tile> own_;
};

}  // namespace tileyard
