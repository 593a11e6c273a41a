#include "kernels/routines/covariance/compression.h"

#include <cmath>

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/covariance/forecast.h"
#include "kernels/routines/covariance/sweeps.h"
#include "kernels/routines/elements/fill.h"
#include "kernels/routines/matmul.h"
#include "kernels/tile/low_rank/handles.h"

namespace tileyard::compressed {
namespace {

using low_rank::kProbes;
using low_rank::Summary;
using low_rank::Tally;

Array probes_for(Flow& flow, const Points& points, ElementType type, Index seed) {
  Array probes = new_side(flow, points, kProbes, type);
  fill(flow, InPlace(probes), Pattern::normal, seed);
  return probes;
}

// Lines of letters, which the report draws: a for rank 0, a later one for each factor of √2, and # for dense.
std::string picture_of(std::span<const double> ranks) {
  std::string picture;
  for (; !ranks.empty() && ranks[0] != Summary::kEmpty; ranks = ranks.subspan(Summary::kSide)) {
    for (const double rank : ranks.first(Summary::kSide)) {
      if (rank == Summary::kEmpty) break;
      picture += rank == Tally::kDense
                     ? '#'
                     : static_cast<char>('a' + std::min(std::lround(2 * std::log2(rank + 1)), 25L));
    }
    picture += '/';
  }
  return picture;
}

}  // namespace

double gauge(Flow& flow, const Matrix& a) {
  const Array norm = flow.create({.rows = 1, .cols = 1});
  a.model.call(flow, {}, tile::gauge_covariance, a.rows.sample(0, 0), a.cols.sample(0, 0), a.symmetric,
               a.rows.count(), a.cols.count(), norm(0, 0));
  return flow.read(norm, 0, 0, 1.0);
}

Compression::Compression(Flow& flow, Matrix& a, double error, const Matrix* divisor)
    : flow_(flow),
      a_(a),
      row_probes_(probes_for(flow, a.rows, a.type, 1)),
      col_probes_(a.symmetric ? row_probes_ : probes_for(flow, a.cols, a.type, 2)) {
  const Index rows = row_probes_.tile_rows(), cols = col_probes_.tile_rows();
  tile_error_ = error / std::sqrt(static_cast<double>(rows) * static_cast<double>(cols));
  tallies_ = flow.create({.rows = rows * (Tally::kRanks + cols),
                          .cols = 1,
                          .tile_height = Tally::kRanks + cols,
                          .distribution = Distribution::row_cyclic});
  set_all(flow, tallies_);
  a.tiles = {};
  if (flow.surveying()) forecast(flow, a, tile_error_, a.is_factor || divisor != nullptr);
  a.tiles = flow.create({.rows = a.rows.count(),
                         .cols = a.cols.count(),
                         .type = ElementType::packed,
                         .tile_height = a.rows.tile(),
                         .tile_width = a.cols.tile(),
                         .structure = a.symmetric ? Structure::lower : Structure::full,
                         .distribution = Distribution::row_cyclic,
                         .name = "the compressed tiles"});
  const Array l = divisor != nullptr ? divisor->tiles : (a.is_factor ? a.tiles : Array());
  // The next column waits for the first two rows of this one.
  for (Index j = 0; j < cols; ++j) {
    const Span below = stored_rows(a.tiles, j);
    for (Index i = below.begin; i < below.end; ++i) {
      const Index priority = a.is_factor ? std::max<Index>(j + 3 - i, 0) : 0;
      add_tile(i, j, l, priority);
      if (!l.empty() && !(a.is_factor && i == j))
        flow.call({.priority = 4}, tile::compressed_trsm, l(j, j), a.tiles(i, j));
    }
  }
}

void Compression::add_tile(Index i, Index j, const Array& right, Index priority) {
  const Span before{0, right.empty() ? 0 : j};
  a_.model.call(flow_, {.priority = priority}, tile::compress_tile, a_.rows.sorted(i, 0),
                a_.cols.sorted(j, 0), row_probes_(i, 0), col_probes_(j, 0), a_.tiles(i, before),
                (right.empty() ? a_.tiles : right)(j, before), tallies_(i, 0), a_.tiles(i, j), tile_error_,
                a_.is_factor);
}

void Compression::summarise(const Array& forms) {
  const Array summary = flow_.create({.rows = Summary::kSize, .cols = 1, .tile_height = Summary::kSize});
  flow_.call(tile::summarise_tallies, tallies_(Span{0, tallies_.tile_rows()}, 0), forms(0, 0), a_.symmetric,
             summary(0, 0));
  summary_.assign(Summary::kSize, 0);
  flow_.read(summary, 0, 0, std::span(summary_));
}

bool Compression::has_broken_down() {
  const Array none = flow_.create({.rows = kProbes, .cols = kProbes});
  set_all(flow_, none);
  summarise(none);
  return summary_[Tally::kBroken] > 0;
}

// Xᵀ (K Y), or (Lᵀ X)ᵀ (Lᵀ X), in double precision.
double Compression::check() {
  const auto wide = [&](const Array& x) {
    return conform(flow_, x, ElementType::float64, x.tile_height(), x.tile_width());
  };
  const Array product = multiply(flow_, a_, a_.is_factor ? Trans::t : Trans::n, wide(col_probes_));
  const Array forms = matmul(flow_, a_.is_factor ? product : wide(row_probes_), product, Trans::t);
  summarise(conform(flow_, forms, ElementType::float64, kProbes, kProbes));
  return relative_error();
}

double Compression::relative_error() const {
  return summary_[Summary::kError] == 0 ? 0 : summary_[Summary::kError] / norm();
}

void Compression::report(Warnings& warnings) {
  const double tiles = summary_[Summary::kTiles], dense = summary_[Summary::kDenseTiles];
  a_.findings = {{"error", relative_error()},
                 {"bytes", std::lround(summary_[Tally::kBytes])},
                 {"mean_rank", summary_[Summary::kSumOfRanks] / std::max(tiles - dense, 1.0)},
                 {"largest_rank", std::lround(summary_[Summary::kLargestRank])},
                 {"dense_tiles", std::lround(dense)}};
  const std::string whose = a_.is_factor ? "" : "matrix_";
  for (const auto& [name, value] : a_.findings) flow_.report(whose + name, value);
  flow_.report(whose + "rank_picture", picture_of(std::span(summary_).subspan(Summary::kPicture)));
  constexpr double kFewestJudged = 10;
  if (tiles >= kFewestJudged && 2 * dense > tiles) {
    warnings.add(a_.describe(), " hardly compresses: ", std::lround(dense), " of its ", std::lround(tiles),
                 " tiles off the diagonal stay dense. That is usual with many dimensions, few points, or a "
                 "short or rough kernel.");
  }
}

}  // namespace tileyard::compressed
