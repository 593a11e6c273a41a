// Makes one tile of a compressed covariance or of its factor, from the points and the tiles to its left.
#include "kernels/tile/blas/shared_blas.h"
#include "kernels/tile/blas/thin_gemm.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/low_rank/model.h"
#include "kernels/tile/low_rank/tally.h"
#include "kernels/tile/low_rank/triangle.h"
#include "kernels/tile/low_rank/truncation.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard::low_rank {
namespace {

// So many columns are probed while they are in the cache.
constexpr Index kFreshColumns = 48;
// Of a tile's error, for cutting its updates short.
constexpr double kSlackShare = 0.2;
// Below so many roundings of its covariances, a tile is noise.
constexpr double kNoise = 4;

// Fills K in, adds Xᵀ K Y to the tally, and returns roughly its Frobenius norm. A tile below the diagonal of
// a symmetric matrix also stands for its mirror image.
template <class T>
double evaluate(Covariances& covariances, double nugget, Block<T> k, Tile<const T> x, Tile<const T> y,
                bool mirrored, Tile<double> tally) {
  const Buffer<T> probed(kProbes, k.cols), forms(kProbes, kProbes);
  double norm = 0;
  for (Index first = 0; first < k.cols; first += kFreshColumns) {
    const Block<T> fresh = columns(k, first, std::min(kFreshColumns, k.cols - first));
    covariances.fill(first, fresh);
    for (Index j = first; nugget != 0 && j < first + fresh.cols; ++j) k(j, j) += static_cast<T>(nugget);
    blas::thin_gemm<T>(Trans::c, 1, x, fresh, 0, columns<T>(probed, first, fresh.cols));
  }
  for (Index j = 0; j < k.cols; ++j) norm = std::hypot(norm, lapack::nrm2(probed.column(j), kProbes));
  require_finite_covariances(norm /= std::sqrt(kProbes));
  blas::gemm<T>(Trans::n, Trans::n, 1, probed, y, 0, forms);
  for (Index b = 0; b < kProbes; ++b) {
    for (Index a = 0; a < kProbes; ++a)
      tally[Tally::kForms + a + b * kProbes] += double{forms(a, b)} + (mirrored ? forms(b, a) : 0);
  }
  tally[Tally::kNorm] = std::hypot(tally[Tally::kNorm], norm, mirrored ? norm : 0);
  return norm;
}

template <class T>
PackedTile<T> store_dense(Task task, Block<const T> s, OutTile<Packed> out) {
  const auto tile = PackedTile<T>::create(task, out, Form::dense);
  copy_block<T>(s, tile.dense());
  return tile;
}

template <class T>
PackedTile<T> store_truncated(Task task, Remainder<T>& s, double error, OutTile<Packed> out) {
  const std::optional<Product<T>> product =
      truncate(s, error, RandomBits(0, out.first_row(), out.first_col()));
  if (!product) return store_dense<T>(task, s.whole(), out);
  const auto tile = PackedTile<T>::create(task, out, Form::product, product->u.cols);
  copy_block<T>(product->u, tile.u());
  copy_block<T>(product->v, tile.v());
  return tile;
}

template <class T>
PackedTile<T> store_factor(Task task, Block<T> s, OutTile<Packed> out, Tile<double> tally) {
  if (shared::potrf<T>(task, s) != 0) return PackedTile<T>::create(task, out, Form::broken);
  complete<T>(s, Structure::lower);
  for (Index k = 0; k < s.rows; ++k) tally[Tally::kLogDiagonal] += std::log(double{s(k, k)});
  const auto tile = PackedTile<T>::create(task, out, Form::triangle);
  for (Index first = 0; first < s.cols; first += kPanel) {
    const Block<T> panel = tile.panel(first);
    copy_block<T>(s.part(first, first, panel.rows, panel.cols), panel);
  }
  return tile;
}

// With `factor`, a diagonal tile becomes its Cholesky factor, and any other is yet to be divided by that.
void compress_tile(Task task, Tile<const double> x, Tile<const double> y, Tile<const double> lengths,
                   Tile<const double> table, Metric metric, std::string_view formula, Covariance kernel,
                   double nu, double variance, double nugget, Tile<const void> row_probes,
                   Tile<const void> col_probes, Tiles<const Packed> left, Tiles<const Packed> right,
                   Tile<double> tally, OutTile<Packed> out, double error, bool factor) {
  const bool symmetric = out.structure() != Structure::full, diagonal = is_half_stored(out);
  with_real_type(row_probes.type(), [&]<class T>() {
    const auto ends_broken = [](Tiles<const Packed> row) {
      return row.size() > 0 && PackedTile<T>::of(row[row.size() - 1]).form() == Form::broken;
    };
    const auto make = [&] {
      if (ends_broken(left) || ends_broken(right)) return PackedTile<T>::create(task, out, Form::broken);
      Covariances covariances(x, y, {lengths, table, metric, formula, kernel, nu, variance});
      Remainder<T> s(out.rows(), out.cols(), diagonal, left.size() > 0 ? left[0].cols() : 0);
      const double norm = evaluate<T>(covariances, diagonal ? nugget : 0, s.covariances(), row_probes.as<T>(),
                                      col_probes.as<T>(), symmetric && !diagonal, tally);
      s.subtract(left, right, kSlackShare * error);
      if (diagonal)
        return factor ? store_factor<T>(task, s.whole(), out, tally) : store_dense<T>(task, s.whole(), out);
      const double noise = kNoise * std::numeric_limits<T>::epsilon() * norm;
      return store_truncated<T>(task, s, std::max((1 - kSlackShare) * error, noise), out);
    };
    const PackedTile<T> tile = make();
    tally[Tally::kBroken] += tile.form() == Form::broken ? 1 : 0;
    tally[Tally::kBytes] += static_cast<double>(tile.bytes());
    tally[Tally::kRanks + out.first_col() / out.array().tile_width] =
        tile.form() == Form::product ? static_cast<double>(tile.rank()) : Tally::kDense;
  });
}

// The ranks are not known before, so this counts only what every tile costs.
double inspect_compression(TileShape x, TileShape y, TileShape lengths, TileShape table, Metric metric,
                           std::string_view formula, Covariance kernel, double nu, double /*variance*/,
                           double /*nugget*/, TileShape row_probes, TileShape col_probes, TileShapes left,
                           TileShapes right, TileShape tally, TileShape out) {
  require_fit(x.rows() == out.rows() && y.rows() == out.cols() &&
              tally.size() == Tally::kRanks + out.array().tile_cols);
  require_fit(row_probes.rows() == out.rows() && col_probes.rows() == out.cols() &&
              row_probes.cols() == kProbes && col_probes.cols() == kProbes && left.size() == right.size());
  for (Index k = 0; k < left.size(); ++k)
    require_fit(left[k].rows() == out.rows() && right[k].rows() == out.cols() &&
                left[k].cols() == right[k].cols() && left[k].cols() <= left[0].cols());
  constexpr Index kFewestVectors = 40;
  return inspect_model(x, y, lengths, table, metric, formula, kernel, nu) +
         2 * volume(out.rows(), out.cols(), kFewestVectors);
}

void compressed_trsm(Tile<const Packed> factor, Tile<Packed> tile) {
  with_real_type(PackedTile<float>::type_in(factor), [&]<class T>() {
    const auto l = PackedTile<T>::of(factor), a = PackedTile<T>::of(tile);
    if (l.form() == Form::broken) a.break_down();
    if (a.form() == Form::product) solve_left<T>(l, Trans::n, a.v());
    if (a.form() == Form::dense) solve_right<T>(l, a.dense());
  });
}

double inspect_division(TileShape factor, TileShape tile) {
  require_fit(factor.rows() == factor.cols() && factor.cols() == tile.cols());
  return 0;
}

TILEYARD_KERNEL(compress_tile,
                .parameters =
                    "X, Y, lengths, table, metric, formula, kernel, nu, variance, nugget, row_probes, "
                    "col_probes, left, right, tally, out, error, factor",
                .summary = "One tile of a compressed covariance, or of its Cholesky factor.",
                .inspect = inspector<inspect_compression>);
TILEYARD_KERNEL(compressed_trsm, .parameters = "L, A", .summary = "A = A L^-T, for compressed tiles.",
                .inspect = inspector<inspect_division>);

}  // namespace
}  // namespace tileyard::low_rank
