// Scratch that is not cleared, with aligned columns that do not share their cache sets.
#pragma once

#include <memory>

#include "kernels/tile/shapes/scratch.h"

namespace tileyard::low_rank {

template <class T>
class Buffer : public Block<T> {
 public:
  Buffer(Index height, Index width)
      : Block<T>(nullptr, height, width, leading_for(height)),
        lines_(std::make_unique_for_overwrite<Line[]>(this->ld / kLine * width)) {
    this->data = reinterpret_cast<T*>(lines_.get());
  }
  explicit Buffer(Block<const T> contents) : Buffer(contents.rows, contents.cols) {
    copy_block<T>(contents, *this);
  }

  static Index leading_for(Index height) { return ((height + kLine - 1) / kLine | 1) * kLine; }

 private:
  static constexpr Index kLine = 64 / sizeof(T);
  struct alignas(64) Line {
    T elements[kLine];
  };

  std::unique_ptr<Line[]> lines_;
};

template <class T>
Block<T> columns(const Block<T>& a, Index first, Index count) {
  return a.part(0, first, a.rows, count);
}

// Calls `f.template operator()<T>()` for float or double.
template <class F>
decltype(auto) with_real_type(ElementType type, const F& f) {
  if (type == ElementType::float32) return f.template operator()<float>();
  if (type != ElementType::float64) throw invalid_input("real numbers are needed, not ", name_of(type));
  return f.template operator()<double>();
}

}  // namespace tileyard::low_rank
