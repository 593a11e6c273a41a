// B is read where it lies. Only A is packed, and the operand that comes from memory is prefetched a piece
// ahead, while the arithmetic goes on.
#include "kernels/tile/blas/thin_gemm.h"

#include <memory>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/blas/packet.h"
#include "kernels/tile/blas/vector_width.h"

namespace tileyard::blas {
namespace {

constexpr Index kThinDepth = 192;
constexpr Index kThinColumns = 6;
constexpr Index kLineBytes = 64;

// The cache lines of a block, a few at a time.
template <class T>
class Prefetcher {
 public:
  Prefetcher(Block<const T> block, Index steps)
      : block_(block), each_(block.cols * ((block.rows + kLine - 1) / kLine) / steps + 1) {}

  void step() {
    for (Index k = 0; k < each_ && col_ < block_.cols; ++k) {
      __builtin_prefetch(&block_(row_, col_), 0, 2);
      if ((row_ += kLine) >= block_.rows) row_ = 0, ++col_;
    }
  }

 private:
  static constexpr Index kLine = kLineBytes / sizeof(T);

  Block<const T> block_;
  Index each_, row_ = 0, col_ = 0;
};

template <class T, int kBytes>
class ThinProduct {
 public:
  ThinProduct(T alpha, Block<T> c) : alpha_(alpha), c_(c) {}

  // C += alpha A B, a panel of A at a time.
  void add(Block<const T> a, Block<const T> b) {
    Row panel[kThinDepth];
    for (Index i = 0; i < a.rows; i += kRows) {
      const Index next = std::min(i + kRows, a.rows);
      if (next - i == kRows) {
        for (Index k = 0; k < a.cols; ++k) {
          panel[k].upper.load(&a(i, k));
          panel[k].lower.load(&a(i + P::kSize, k));
        }
      } else {
        std::memset(panel, 0, a.cols * sizeof(Row));
        for (Index k = 0; k < a.cols; ++k) std::memcpy(&panel[k], &a(i, k), (next - i) * sizeof(T));
      }
      Prefetcher<T> ahead(a.part(next, 0, std::min(kRows, a.rows - next), next < a.rows ? a.cols : 0),
                          (b.cols + kThinColumns - 1) / kThinColumns);
      for (Index j = 0; j < b.cols; j += kThinColumns) {
        ahead.step();
        add_some<kThinColumns>(panel, b, i, j);
      }
    }
  }

  // C += alpha Aᵀ B, a few columns of B at a time.
  void add_transposed(Block<const T> a, Block<const T> b) {
    const Index panels = (a.cols + kRows - 1) / kRows;
    const auto packed = std::make_unique_for_overwrite<Row[]>(panels * a.rows);
    for (Index p = 0; p < panels; ++p) {
      const Index count = std::min(kRows, a.cols - p * kRows);
      for (Index k = 0; k < a.rows; ++k) {
        T row[kRows];
        for (Index i = 0; i < kRows; ++i) row[i] = i < count ? a(k, p * kRows + i) : 0;
        std::memcpy(&packed[p * a.rows + k], row, sizeof row);
      }
    }
    for (Index j = 0; j < b.cols; j += kThinColumns) {
      const Index next = std::min(j + kThinColumns, b.cols);
      Prefetcher<T> ahead(b.part(0, next, b.rows, std::min(kThinColumns, b.cols - next)), panels);
      for (Index p = 0; p < panels; ++p) {
        ahead.step();
        add_some<kThinColumns>(&packed[p * a.rows], b, p * kRows, j);
      }
    }
  }

 private:
  using P = Packet<T, kBytes>;
  static constexpr Index kRows = 2 * P::kSize;
  struct alignas(kBytes) Row {
    P upper, lower;
  };

  // To the block of C from (i, j) on.
  template <Index kWidth>
  void add_some(const Row* panel, Block<const T> b, Index i, Index j) {
    if constexpr (kWidth > 1) {
      if (b.cols - j < kWidth) return add_some<kWidth - 1>(panel, b, i, j);
    }
    Row sums[kWidth] = {};
#pragma GCC unroll 6
    for (Index c = 0; c < kWidth; ++c) __builtin_prefetch(&c_(i, j + c), 1);
#pragma GCC unroll 4
    for (Index k = 0; k < b.rows; ++k) {
#pragma GCC unroll 6
      for (Index c = 0; c < kWidth; ++c) {
        sums[c].upper.add(b(k, j + c), panel[k].upper);
        sums[c].lower.add(b(k, j + c), panel[k].lower);
      }
    }
#pragma GCC unroll 6
    for (Index c = 0; c < kWidth; ++c) add_column(sums[c], &c_(i, j + c), c_.rows - i);
  }

  void add_column(Row sum, T* column, Index room) const {
    T ragged[kRows];
    T* const place = room >= kRows ? column : ragged;
    if (room < kRows) std::fill(std::copy_n(column, room, ragged), ragged + kRows, 0);
    P old{};
    old.load(place);
    old.add(alpha_, sum.upper);
    old.store(place);
    old.load(place + P::kSize);
    old.add(alpha_, sum.lower);
    old.store(place + P::kSize);
    if (room < kRows) std::copy_n(ragged, room, column);
  }

  T alpha_;
  Block<T> c_;
};

}  // namespace

// A complex product has twice the arithmetic for each byte that gemm packs.
template <class T>
void thin_gemm(Trans trans, T alpha, Block<const T> a, Block<const T> b, T beta, Block<T> c) {
  if constexpr (!is_complex(type_of<T>)) {
    if (vector_width() >= 32 && c.cols >= kThinColumns && c.rows > 0) {
      for (Index j = 0; beta == 0 && j < c.cols; ++j) std::fill_n(c.column(j), c.rows, 0);
      return with_vectors([=]<int kBytes> {
        ThinProduct<T, kBytes> product(alpha, c);
        for (Index k = 0; k < b.rows; k += kThinDepth) {
          const Index depth = std::min(kThinDepth, b.rows - k);
          if (trans == Trans::n)
            product.add(a.part(0, k, a.rows, depth), b.part(k, 0, depth, b.cols));
          else
            product.add_transposed(a.part(k, 0, depth, a.cols), b.part(k, 0, depth, b.cols));
        }
      });
    }
  }
  gemm<T>(trans, Trans::n, alpha, a, b, beta, c);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T) \
  template void thin_gemm<T>(Trans, T, Block<const T>, Block<const T>, T, Block<T>)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::blas
