#include "kernels/tile/blas/shared_blas.h"

#include "kernels/tile/blas/cblas_call.h"

namespace tileyard::shared {
namespace {

constexpr Index kLeastFlops = Index{1} << 21;
// Of a piece of a product, and the most along each side.
constexpr Index kLeastSide = 128;
constexpr Index kMostAlongASide = 6;
constexpr Index kLeastRightHandSides = 48;

template <class T>
Block<const T> rows_of(Block<const T> a, Trans trans, Index first, Index count) {
  return trans == Trans::n ? a.part(first, 0, count, a.cols) : a.part(0, first, a.rows, count);
}

Trans flipped(Trans trans) { return trans == Trans::n ? Trans::c : Trans::n; }

}  // namespace

Pieces::Pieces(Index extent, Index flops_of_a_line, Index fewest_lines, Index most_pieces) : extent_(extent) {
  const Index least = std::max(fewest_lines, kLeastFlops / std::max<Index>(flops_of_a_line, 1));
  const Index pieces = std::clamp<Index>(extent / least, 1, most_pieces);
  size_ = std::max<Index>((extent + 16 * pieces - 1) / (16 * pieces), 1) * 16;
}

template <class T>
void gemm(Task task, Trans trans_a, Trans trans_b, T alpha, Block<const T> a, Block<const T> b, T beta,
          Block<T> c) {
  const Index inner = trans_a == Trans::n ? a.cols : a.rows;
  const Pieces across(c.cols, 2 * inner * c.rows, kLeastSide, kMostAlongASide);
  across.share(task, [&](Index j, Index width) {
    const Index most = kMostAlongASide * kMostAlongASide / across.count();
    Pieces(c.rows, 2 * inner * width, kLeastSide, most).share(task, [&](Index i, Index height) {
      blas::gemm<T>(trans_a, trans_b, alpha, rows_of(a, trans_a, i, height),
                    rows_of(b, flipped(trans_b), j, width), beta, c.part(i, j, height, width));
    });
  });
}

template <class T>
void herk(Task task, Uplo uplo, Trans trans, Real<T> alpha, Block<const T> a, Real<T> beta, Block<T> c) {
  const Trans first = trans == Trans::n ? Trans::n : Trans::c;
  const Pieces sides(c.rows, (trans == Trans::n ? a.cols : a.rows) * c.rows, kLeastSide, kMostAlongASide);
  sides.share(task, [&](Index j, Index width) {
    sides.share(task, [&](Index i, Index height) {
      const Block<const T> left = rows_of(a, trans, i, height), right = rows_of(a, trans, j, width);
      const Block<T> part = c.part(i, j, height, width);
      if (i == j)
        blas::herk<T>(uplo, trans, alpha, left, beta, part);
      else if ((i > j) == (uplo == Uplo::lower))
        blas::gemm<T>(first, flipped(first), alpha, left, right, beta, part);
    });
  });
}

template <class T>
void trsm(Task task, Side side, Uplo uplo, Trans trans, Diag diag, T alpha, Block<const T> a, Block<T> b) {
  const bool left = side == Side::left;
  const Index order = left ? b.rows : b.cols;
  Pieces(left ? b.cols : b.rows, order * order, kLeastRightHandSides, 16)
      .share(task, [&](Index first, Index count) {
        blas::trsm<T>(side, uplo, trans, diag, alpha, a,
                      left ? b.part(0, first, order, count) : b.part(first, 0, count, order));
      });
}

// As blas::potrf.
template <class T>
Index potrf(Task task, Block<T> a) {
  if (a.rows < 3 * kLeastSide) return blas::potrf(a);
  const Index n1 = blas::split_point(a.rows), n2 = a.rows - n1;
  const Block<T> a11 = a.part(0, 0, n1, n1), a21 = a.part(n1, 0, n2, n1), a22 = a.part(n1, n1, n2, n2);
  if (const Index info = potrf(task, a11); info != 0) return info;
  trsm<T>(task, Side::right, Uplo::lower, Trans::c, Diag::nonunit, 1, a11, a21);
  herk<T>(task, Uplo::lower, Trans::n, -1, a21, 1, a22);
  const Index info = potrf(task, a22);
  return info == 0 ? 0 : n1 + info;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TILEYARD_INSTANTIATE(T)                                                              \
  template void gemm<T>(Task, Trans, Trans, T, Block<const T>, Block<const T>, T, Block<T>); \
  template void herk<T>(Task, Uplo, Trans, Real<T>, Block<const T>, Real<T>, Block<T>);      \
  template void trsm<T>(Task, Side, Uplo, Trans, Diag, T, Block<const T>, Block<T>);         \
  template Index potrf<T>(Task, Block<T>)
// NOLINTEND(bugprone-macro-parentheses)
TILEYARD_INSTANTIATE(float);
TILEYARD_INSTANTIATE(double);
TILEYARD_INSTANTIATE(std::complex<float>);
TILEYARD_INSTANTIATE(std::complex<double>);
#undef TILEYARD_INSTANTIATE

}  // namespace tileyard::shared
