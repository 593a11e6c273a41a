// One member's elements of a vector.
#pragma once

#include <tileyard/team/array.h>

namespace tileyard {

// Its tiles one after another, as one sequence that counts from 0. A view, which subtasks may use.
class OwnPart {
 public:
  // Write only through the part of an array that the step writes.
  OwnPart(Member& member, const Array& vector) : type_(vector.type()), tile_height_(vector.tile_height()) {
    with_type(type_, [&]<class T>() {
      const GlobalArray<const T> global(member, vector);
      for (const Tile<const T>& tile : global.own_tiles()) tiles_.push_back(tile.raw());
    });
    for (const ty_tile& tile : tiles_) size_ += tile.rows;
  }

  ElementType type() const { return type_; }
  Index size() const { return size_; }

  // Calls visit(data, index in the vector, elements visited before, count) for the stretch's part in each
  // tile.
  template <class Visit>
  void for_each_piece(Index begin, Index count, const Visit& visit) const {
    for (Index done = 0; done < count;) {
      const ty_tile& tile = tiles_[(begin + done) / tile_height_];
      const Index at = (begin + done) % tile_height_;
      const Index length = std::min(count - done, tile.rows - at);
      visit(static_cast<std::byte*>(tile.data) + at * size_of(type_), tile.row + at, done, length);
      done += length;
    }
  }

 private:
  ElementType type_;
  Index tile_height_;
  std::vector<ty_tile> tiles_;
  Index size_ = 0;
};

}  // namespace tileyard
