// What a kernel sees of its tiles. These are views, valid until the kernel returns.
#pragma once

#include <tileyard/types.h>

namespace tileyard {

// A tile's size and its place in its array, without the elements.
class TileShape {
 public:
  explicit TileShape(const ty_tile& tile) : tile_(&tile) {}

  Index rows() const { return tile_->rows; }
  Index cols() const { return tile_->cols; }
  Index size() const { return rows() * cols(); }
  // Where element (0, 0) lies in the whole array, from 0.
  Index first_row() const { return tile_->row; }
  Index first_col() const { return tile_->col; }
  ElementType type() const { return static_cast<ElementType>(array().type); }
  Structure structure() const { return static_cast<Structure>(array().structure); }
  // Unless 0, it names these very elements: a key under which to keep what was derived from them.
  std::uint64_t stamp() const { return tile_->stamp; }
  const ty_array& array() const { return *tile_->array; }
  const ty_tile& raw() const { return *tile_; }

 private:
  const ty_tile* tile_;
};

// Column-major elements with leading dimension rows(). Tile<const T> is read; Tile<T> is read and written.
// Tile<void> and Tile<const void> take any element type, and `as` gives the typed view.
template <class T>
class Tile : public TileShape {
 public:
  explicit Tile(const ty_tile& tile) : TileShape(tile), data_(static_cast<T*>(tile.data)), rows_(tile.rows) {
    if constexpr (!std::is_void_v<T>) {
      if (type() != type_of<T>) {
        throw invalid_input(array().name, " holds ", name_of(type()), ", but the kernel needs ",
                            name_of(type_of<T>));
      }
    }
  }
  template <class U>
    requires std::is_same_v<const U, T>
  Tile(Tile<U> writable) : Tile(writable.raw()) {}  // NOLINT(google-explicit-constructor)

  T* data() const { return data_; }
  T* column(Index j) const { return data_ + j * rows_; }
  auto& operator()(Index i, Index j) const { return data_[i + j * rows_]; }
  auto& operator[](Index k) const { return data_[k]; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size(); }

  template <class U>
  auto as() const {
    return Tile<std::conditional_t<std::is_const_v<T>, const U, U>>(raw());
  }

 private:
  T* data_;
  Index rows_;
};

// A tile of which the kernel writes every element before it reads any, so that it need not be fetched.
template <class T>
struct OutTile : Tile<T> {
  explicit OutTile(const ty_tile& tile) : Tile<T>(tile) {}
};

// A rectangle of tiles, possibly empty. Its tiles are not next to each other in memory.
template <class View>
class RangeOf {
 public:
  explicit RangeOf(const ty_argument& argument) : argument_(&argument) {}

  Index tile_rows() const { return argument_->tile_rows; }
  Index tile_cols() const { return argument_->tile_cols; }
  Index size() const { return tile_rows() * tile_cols(); }
  View operator[](Index k) const { return View(argument_->tiles[k]); }
  View operator()(Index i, Index j) const { return (*this)[i + j * tile_rows()]; }

 private:
  const ty_argument* argument_;
};

template <class T>
using Tiles = RangeOf<Tile<T>>;
using TileShapes = RangeOf<TileShape>;

}  // namespace tileyard
