#include "core/layout/rectangle.h"

#include <emmintrin.h>

#include <bit>
#include <cstring>
#include <utility>

namespace tileyard {
namespace {

constexpr Index kFewestToStream = 2048;

// In blocks that fit the first-level cache on both sides, even when a stride is a power of two.
template <Index Size>
void copy_blocked(Index rows, Index cols, const std::byte* from, Strides f, std::byte* to, Strides t) {
  constexpr Index kBlock = 8;
  for (Index j0 = 0; j0 < cols; j0 += kBlock) {
    const Index j1 = std::min(cols, j0 + kBlock);
    for (Index i0 = 0; i0 < rows; i0 += kBlock) {
      const Index i1 = std::min(rows, i0 + kBlock);
      for (Index j = j0; j < j1; ++j) {
        for (Index i = i0; i < i1; ++i)
          std::memcpy(to + t.offset(i, j) * Size, from + f.offset(i, j) * Size, Size);
      }
    }
  }
}

// Transposes eight rows of 8-byte elements at a time, so that each store fills a whole cache line of `to`.
// Those go past the cache, which spares reading them first. `rows` is a multiple of 8, and `cols` of 2.
void stream_transposed(Index rows, Index cols, const std::byte* from, Index from_row, std::byte* to,
                       Index to_col) {
  for (Index i = 0; i < rows; i += 8) {
    for (Index j = 0; j < cols; j += 2) {
      __m128i pairs[8];
#pragma GCC unroll 8
      for (Index k = 0; k < 8; ++k)
        pairs[k] = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + ((i + k) * from_row + j) * 8));
      auto* left = reinterpret_cast<__m128i*>(to + (i + j * to_col) * 8);
      auto* right = reinterpret_cast<__m128i*>(to + (i + (j + 1) * to_col) * 8);
#pragma GCC unroll 8
      for (Index k = 0; k < 4; ++k)
        _mm_stream_si128(left + k, _mm_unpacklo_epi64(pairs[2 * k], pairs[2 * k + 1]));
#pragma GCC unroll 8
      for (Index k = 0; k < 4; ++k)
        _mm_stream_si128(right + k, _mm_unpackhi_epi64(pairs[2 * k], pairs[2 * k + 1]));
    }
  }
  _mm_sfence();
}

}  // namespace

void copy_elements(ElementType type, Index rows, Index cols, const std::byte* from, Strides from_strides,
                   std::byte* to, Strides to_strides) {
  if (rows == 0 || cols == 0) return;
  if (to_strides.row != 1 || (rows == 1 && to_strides.col == 1)) {  // walk along the destination's memory
    std::swap(rows, cols);
    std::swap(from_strides.row, from_strides.col);
    std::swap(to_strides.row, to_strides.col);
  }
  const Index size = size_of(type);
  if (from_strides.row == 1 && to_strides.row == 1) {
    for (Index j = 0; j < cols; ++j)
      std::memcpy(to + j * to_strides.col * size, from + j * from_strides.col * size, rows * size);
    return;
  }
  if (size == 8 && from_strides.col == 1 && to_strides.row == 1 && rows % 8 == 0 && cols % 2 == 0 &&
      to_strides.col % 8 == 0 && std::bit_cast<std::uintptr_t>(to) % kTileAlignment == 0 &&
      rows * cols >= kFewestToStream) {
    return stream_transposed(rows, cols, from, from_strides.row, to, to_strides.col);
  }
  with_any_type(type,
                [&]<class T>() { copy_blocked<sizeof(T)>(rows, cols, from, from_strides, to, to_strides); });
}

void complete_structure(ElementType type, Structure structure, const Rectangle& area, std::byte* data,
                        Strides strides, const std::byte* mirror, Strides mirror_strides) {
  if (structure == Structure::full) return;
  with_any_type(type, [&]<class T>() {
    for (Index j = 0; j < area.cols; ++j) {
      const Index diagonal = area.col + j - area.row;
      const Index begin = structure == Structure::upper ? std::max<Index>(diagonal + 1, 0) : 0;
      const Index end = structure == Structure::upper ? area.rows : std::min(diagonal, area.rows);
      for (Index i = begin; i < end; ++i) {
        T value{};
        if (structure == Structure::symmetric) {
          std::memcpy(&value, mirror + mirror_strides.offset(j, i) * sizeof(T), sizeof(T));
          // A zero imaginary part is +0 in the mirror image, as the kernels take it to be.
          if constexpr (is_complex(type_of<T>)) value.imag(value.imag() == 0 ? 0 : -value.imag());
        }
        std::memcpy(data + strides.offset(i, j) * sizeof(T), &value, sizeof(T));
      }
    }
  });
}

}  // namespace tileyard
