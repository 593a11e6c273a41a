// What is done with compressed tiles once they are made.
#include "kernels/tile/low_rank/triangle.h"
#include "kernels/tile/shapes/inspection.h"

namespace tileyard::low_rank {
namespace {

// Calls use(tile) in the precision T, which for a tile in single precision may be double.
template <class T, class Use>
void in_precision(Tile<const Packed> tile, const Use& use) {
  if (std::is_same_v<T, float> || PackedTile<T>::type_in(tile) != ElementType::float32)
    return use(PackedTile<T>::of(tile));
  const Index count = (PackedTile<float>::of(tile).bytes() - sizeof(Header)) / sizeof(float);
  const auto* narrow = reinterpret_cast<const Header*>(tile.data());
  const auto wide = std::make_unique_for_overwrite<Header[]>(2 + count * sizeof(T) / sizeof(Header));
  wide[0] = *narrow;
  std::copy_n(reinterpret_cast<const float*>(narrow + 1), count, reinterpret_cast<T*>(&wide[1]));
  use(PackedTile<T>(wide.get()));
}

template <class T>
void add_product(const PackedTile<T>& a, Block<const T> x, Block<T> y, T alpha, Trans trans) {
  const bool plain = trans == Trans::n;
  if (a.form() == Form::dense) return blas::gemm<T>(trans, Trans::n, alpha, a.dense(), x, 1, y);
  if (a.form() == Form::product) {
    if (a.rank() == 0) return;
    const Buffer<T> inner(a.rank(), x.cols);
    blas::gemm<T>(Trans::t, Trans::n, 1, plain ? a.v() : a.u(), x, 0, inner);
    return blas::gemm<T>(Trans::n, Trans::n, alpha, plain ? a.u() : a.v(), inner, 1, y);
  }
  for_each_panel(a, true, [&](Block<const T> /*triangle*/, Block<const T> /*below*/, Index first) {
    const Block<const T> panel = a.panel(first);
    blas::gemm<T>(trans, Trans::n, alpha, panel, x.part(first, 0, plain ? panel.cols : panel.rows, x.cols), 1,
                  y.part(first, 0, plain ? panel.rows : panel.cols, y.cols));
  });
}

void compressed_gemm(Tile<const Packed> a, Tile<const void> x, Tile<void> y, double alpha, Trans trans) {
  with_real_type(y.type(), [&]<class T>() {
    in_precision<T>(a, [&](const PackedTile<T>& tile) {
      add_product<T>(tile, x.as<T>(), y.as<T>(), static_cast<T>(alpha), trans);
    });
  });
}

double inspect_product(TileShape a, TileShape x, TileShape y, double /*alpha*/, Trans trans) {
  require_fit(Extent(a, trans).cols == x.rows() && Extent(a, trans).rows == y.rows() && x.cols() == y.cols());
  return 0;
}

void compressed_substitute(Tile<const Packed> l, Tile<void> x, Trans trans) {
  with_real_type(x.type(), [&]<class T>() {
    in_precision<T>(l, [&](const PackedTile<T>& tile) { solve_left<T>(tile, trans, x.as<T>()); });
  });
}

double inspect_substitution(TileShape l, TileShape x) {
  require_fit(l.rows() == l.cols() && l.cols() == x.rows());
  return volume(l.rows(), l.cols(), x.cols());
}

// Row i of U Vᵀ has the squares u_i (Vᵀ V) u_iᵀ.
void compressed_squares(Tile<const Packed> tile, Tile<double> sums) {
  in_precision<double>(tile, [&](const PackedTile<double>& a) {
    const auto add = [&](Block<const double> x, Block<const double> y) {
      for (Index j = 0; j < x.cols; ++j) {
        for (Index i = 0; i < x.rows; ++i) sums[i] += x(i, j) * y(i, j);
      }
    };
    if (a.form() == Form::dense) return add(a.dense(), a.dense());
    const Buffer<double> gram(a.rank(), a.rank()), weighted(a.rows(), a.rank());
    blas::gemm<double>(Trans::t, Trans::n, 1, a.v(), a.v(), 0, gram);
    blas::gemm<double>(Trans::n, Trans::n, 1, a.u(), gram, 0, weighted);
    add(a.u(), weighted);
  });
}

double inspect_squares(TileShape a, TileShape sums) {
  require_fit(sums.size() == a.rows());
  return 0;
}

void compressed_copy(Task task, Tile<const Packed> from, OutTile<Packed> to) {
  const Index bytes = with_real_type(PackedTile<float>::type_in(from),
                                     [&]<class T>() { return PackedTile<T>::of(from).bytes(); });
  std::copy_n(reinterpret_cast<const std::byte*>(from.data()), bytes, task.resize(to, bytes));
}

TILEYARD_KERNEL(compressed_copy, .parameters = "A, B", .summary = "B = A, for compressed tiles.",
                .inspect = inspector<same_shape>);
TILEYARD_KERNEL(compressed_gemm, .parameters = "A, X, Y, alpha=1, trans=n",
                .summary = "Y += alpha op(A) X, for a compressed tile A.",
                .inspect = inspector<inspect_product>);
TILEYARD_KERNEL(compressed_substitute, .parameters = "L, X, trans=n",
                .summary = "X = op(L)^-1 X, for a diagonal tile of a compressed factor.",
                .inspect = inspector<inspect_substitution>);
TILEYARD_KERNEL(compressed_squares, .parameters = "A, sums",
                .summary = "Adds the sum of the squares in each row of a compressed tile.",
                .inspect = inspector<inspect_squares>);

}  // namespace
}  // namespace tileyard::low_rank
