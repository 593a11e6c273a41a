// What a packed tile of a compressed matrix holds. It is stored, so docs/internals/formats.md has it too.
#pragma once

#include <tileyard/kernel.h>

#include <vector>

#include "kernels/tile/low_rank/buffer.h"

namespace tileyard::low_rank {

enum class Form : std::int32_t {
  product,  // U Vᵀ: the orthonormal U, and then V
  dense,
  triangle,  // lower, in panels of kPanel columns that each begin on the diagonal
  broken,    // nothing: the factorisation has broken down here or before
};

inline constexpr Index kPanel = 128;

// Column-major elements follow it. A tile that is all zeros is a product of rank 0.
struct alignas(64) Header {
  Form form;
  std::int32_t type, rows, cols, rank;
};

// A view, which is valid as long as the tile.
template <class T>
class PackedTile {
 public:
  explicit PackedTile(Header* header) : header_(header), data_(reinterpret_cast<T*>(header + 1)) {}

  // Gives the tile its length, for contents that the caller fills in.
  static PackedTile create(Task task, OutTile<Packed> tile, Form form, Index rank = 0) {
    const Index count = elements(form, tile.rows(), tile.cols(), rank);
    auto* header = reinterpret_cast<Header*>(task.resize(tile, sizeof(Header) + count * sizeof(T)));
    std::fill_n(reinterpret_cast<std::byte*>(header), sizeof(Header), std::byte{0});
    header->form = form;
    header->type = static_cast<std::int32_t>(type_of<T>);
    header->rows = static_cast<std::int32_t>(tile.rows());
    header->cols = static_cast<std::int32_t>(tile.cols());
    header->rank = static_cast<std::int32_t>(rank);
    return PackedTile(header);
  }
  // Only a caller that may write the tile may write through the view.
  static PackedTile of(Tile<const Packed> tile) {
    auto* header = reinterpret_cast<Header*>(const_cast<Packed*>(tile.data()));
    if (header->type != static_cast<std::int32_t>(type_of<T>) || header->rows != tile.rows() ||
        header->cols != tile.cols())
      throw invalid_input(tile.array().name, " holds no compressed tile of ", name_of(type_of<T>), " here");
    return PackedTile(header);
  }
  static ElementType type_in(Tile<const Packed> tile) {
    return static_cast<ElementType>(reinterpret_cast<const Header*>(tile.data())->type);
  }

  Form form() const { return header_->form; }
  Index rows() const { return header_->rows; }
  Index cols() const { return header_->cols; }
  Index rank() const { return header_->rank; }
  Index bytes() const { return sizeof(Header) + elements(form(), rows(), cols(), rank()) * sizeof(T); }
  void break_down() const { header_->form = Form::broken; }

  Block<T> u() const { return {data_, rows(), rank(), rows()}; }
  Block<T> v() const { return {data_ + rows() * rank(), cols(), rank(), cols()}; }
  Block<T> dense() const { return {data_, rows(), cols(), rows()}; }
  // The one whose first element is (first, first).
  Block<T> panel(Index first) const {
    return {data_ + before_panel(rows(), first), rows() - first, std::min(kPanel, cols() - first),
            rows() - first};
  }

 private:
  static Index before_panel(Index order, Index first) { return first * order - first * (first - kPanel) / 2; }
  static Index elements(Form form, Index rows, Index cols, Index rank) {
    if (form == Form::product) return (rows + cols) * rank;
    if (form != Form::triangle) return form == Form::dense ? rows * cols : 0;
    const Index last = (cols - 1) / kPanel * kPanel;
    return before_panel(rows, last) + (rows - last) * (cols - last);
  }

  Header* header_;
  T* data_;
};

}  // namespace tileyard::low_rank
