#include "kernels/tile/low_rank/truncation.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/tile/blas/blas.h"
#include "kernels/tile/lapack/lapack.h"

namespace tileyard::low_rank {
namespace {

constexpr Index kFirstBatch = 24;
// What the basis leaves of S times a random vector has about the norm of what it leaves of S. The search ends
// when so many in a row have left less than this share of the error.
constexpr Index kSmallInARow = 5;
constexpr double kSearchShare = 0.35;
constexpr double kCutShare = 0.85;
// A vector that has shrunk so much beside those of its batch has lost its orthogonality to the earlier ones.
constexpr double kMuchCancelled = 1e-2;
constexpr double kLargestRankShare = 0.35;
// From this share of the side on, the decay so far may show that the search is in vain.
constexpr double kJudgedShare = 1. / 16;

template <class T>
class RangeFinder {
 public:
  RangeFinder(const Remainder<T>& s, double small)
      : s_(s),
        small_(small),
        side_(static_cast<double>(std::min(s.rows(), s.cols()))),
        q_(s.rows(), static_cast<Index>(kLargestRankShare * side_) + 1) {}

  // False if the rank is too high.
  bool search(RandomBits& random) {
    while (true) {
      const Index count = std::max(kFirstBatch, rank_ / 2 / 8 * 8), before = rank_;
      const Buffer<T> vectors(s_.cols(), count), y(s_.rows(), count);
      for (Index j = 0; j < count; ++j) {
        std::generate_n(vectors.column(j), vectors.rows,
                        [&] { return std::numbers::sqrt3_v<T> * (2 * random.uniform<T>() - 1); });
      }
      s_.multiply(vectors, y);
      remove(0, y);
      for (Index j = 0; j < count; ++j) {
        if (!take(columns<T>(y, j, 1), before)) return false;
        if (small_in_a_row_ == kSmallInARow) return true;
      }
      if (is_in_vain()) return false;
    }
  }

  Block<const T> basis() const { return columns<T>(q_, 0, rank_); }

 private:
  // Takes the basis from column `first` on out of Y, twice for the sake of rounding.
  void remove(Index first, Block<T> y) const {
    if (first == rank_) return;
    const Block<const T> q = columns<T>(q_, first, rank_ - first);
    const Buffer<T> shares(q.cols, y.cols);
    for (int pass = 0; pass < 2; ++pass) {
      blas::gemm<T>(Trans::t, Trans::n, 1, q, y, 0, shares);
      blas::gemm<T>(Trans::n, Trans::n, -1, q, shares, 1, y);
    }
  }

  bool take(Block<T> y, Index first_of_batch) {
    const T before = lapack::nrm2(y.data, y.rows);
    remove(first_of_batch, y);
    T size = lapack::nrm2(y.data, y.rows);
    if (size > small_ && size < kMuchCancelled * before && first_of_batch > 0) {
      remove(0, y);
      size = lapack::nrm2(y.data, y.rows);
    }
    small_in_a_row_ = size <= small_ ? small_in_a_row_ + 1 : 0;
    if (small_in_a_row_ > 0) return true;
    if (rank_ == q_.cols) return false;
    std::transform(y.data, y.data + y.rows, q_.column(rank_++), [&](T x) { return x / size; });
    sizes_.push_back(std::log(size));
    return true;
  }

  // The logarithms fall ever more slowly, so a straight line through their later half is a hopeful guess.
  bool is_in_vain() const {
    constexpr Index kAveraged = 8;
    if (rank_ < std::max<Index>(static_cast<Index>(kJudgedShare * side_), 4 * kAveraged)) return false;
    const auto level = [&](Index end) {
      return std::reduce(&sizes_[end - kAveraged], &sizes_[end - 1] + 1) / kAveraged;
    };
    const Index half = rank_ / 2;
    const double fall = (level(half) - level(rank_)) / static_cast<double>(rank_ - half);
    return level(rank_) - fall * static_cast<double>(q_.cols - rank_) > std::log(small_);
  }

  const Remainder<T>& s_;
  const double small_, side_;
  Buffer<T> q_;
  Index rank_ = 0, small_in_a_row_ = 0;
  std::vector<double> sizes_;
};

}  // namespace

// S ≈ Q B, and with Bᵀ = Q₂ R and R = W Σ Zᵀ, that is (Q Z) (Bᵀ Z)ᵀ, of which the last columns go.
template <class T>
std::optional<Product<T>> truncate(const Remainder<T>& s, double error, RandomBits random) {
  error = std::max<double>(error, 16 * std::numeric_limits<T>::min());
  RangeFinder<T> finder(s, kSearchShare * error);
  if (!finder.search(random)) return std::nullopt;
  const Block<const T> q = finder.basis();
  const Index found = q.cols;
  if (found == 0) return Product<T>{{s.rows(), 0}, {s.cols(), 0}};

  const Buffer<T> b(found, s.cols()), reflectors(s.cols(), found), blocks(std::min<Index>(found, 16), found);
  s.project(q, b);
  for (Index i = 0; i < s.cols(); ++i) {
    for (Index j = 0; j < found; ++j) reflectors(i, j) = b(j, i);
  }
  lapack::geqrt<T>(reflectors, blocks);
  const Scratch<T> r(found, found), w(found, found), zt(found, found);
  for (Index j = 0; j < found; ++j) std::copy_n(reflectors.column(j), j + 1, r.column(j));
  std::vector<T> values(found), work(lapack::spectrum_workspace(found, true));
  if (!lapack::gesdd<T>(r, values.data(), w, zt, work)) return std::nullopt;

  Index rank = found;
  for (double cut = 0; rank > 0; --rank) {
    cut = std::hypot(cut, values[rank - 1]);
    if (cut > kCutShare * error) break;
  }
  Product<T> product{{s.rows(), rank}, {s.cols(), rank}};
  const Block<const T> kept = zt.part(0, 0, rank, found);
  blas::gemm<T>(Trans::n, Trans::t, 1, q, kept, 0, product.u);
  blas::gemm<T>(Trans::t, Trans::t, 1, b, kept, 0, product.v);
  return product;
}

template std::optional<Product<float>> truncate(const Remainder<float>&, double, RandomBits);
template std::optional<Product<double>> truncate(const Remainder<double>&, double, RandomBits);

}  // namespace tileyard::low_rank
