// The first step of a merge: which values of the halves stand as they are, and the secular equation of the
// rest. The criteria are those of LAPACK's dlaed2 and dlasd2.
#include <tileyard/kernel.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/tile/solvers/merges/records.h"

namespace tileyard::merge {
namespace {

class Deflation {
 public:
  // The first `split` values are the upper half's, whose last line is `joint`.
  Deflation(const std::vector<Ends>& ends, Index split, Line joint, bool singular, bool has_null)
      : singular_(singular), rows_(ends.size()) {
    const Index m = std::ssize(ends);
    double largest =
        singular ? std::max(std::abs(joint.diagonal), std::abs(joint.beside)) : 2 * std::abs(joint.beside);
    for (const Ends& end : ends) largest = std::max(largest, std::abs(end.value));
    constexpr int kVanishing = -2048;  // what deflation adds to a zero matrix must come back as zero
    exponent_ = largest > 0 ? std::ilogb(largest) + 1 : kVanishing;
    tolerance_ = 4 * std::numeric_limits<double>::epsilon() * (largest > 0 ? scaled(largest) : 1);
    rho_ = singular ? 1 : 2 * std::abs(scaled(joint.beside));
    const double upper = singular ? scaled(joint.diagonal) : std::sqrt(0.5);
    const double lower = singular ? scaled(joint.beside) : std::copysign(upper, joint.beside);
    std::vector<Index> order;
    for (Index i = 0; i < m; ++i) {
      rows_[i].z = i < split ? upper * ends[i].last : lower * ends[i].first;
      if (!singular || (i != split - 1 && !(has_null && i == m - 1))) order.push_back(i);
    }
    std::ranges::stable_sort(order, {}, [&](Index i) { return ends[i].value; });
    if (singular) add_zero_pole(split - 1, has_null ? m - 1 : -1);
    for (const Index i : order) add(i, ends[i].value);
    close_chain();
    if (singular && poles_.size() > 1) poles_[1].d = std::max(poles_[1].d, tolerance_ / 2);
  }

  // The roots' columns come first, and are still to be found.
  void write(Tiles<double> poles, Tiles<double> rows, Tiles<double> columns) {
    deflated_.insert(deflated_.begin(), poles_.size(), Column{});
    const auto count = static_cast<double>(poles_.size());
    poles_.resize(rows_.size());
    for (Pole& pole : poles_) pole = {pole.d, pole.z, count, rho_, static_cast<double>(exponent_)};
    store(poles_, poles);
    store(rows_, rows);
    store(deflated_, columns);
  }

 private:
  double scaled(double x) const { return std::ldexp(x, -exponent_); }

  // The joint's own row meets the upper half's null vector. The lower half's is turned into the merge's.
  void add_zero_pole(Index own, Index other) {
    double x = rows_[own].z, y = other >= 0 ? rows_[other].z : 0;
    if (std::hypot(x, y) <= tolerance_) std::tie(x, y) = std::pair(tolerance_, 0.0);
    const double length = std::hypot(x, y), chain = static_cast<double>(own);
    poles_.push_back({0, length});
    rows_[own] = {.pole = 0, .share = x / length, .chain = chain, .z = 1, .left = -1};
    if (other < 0) return;
    rows_[other] = {.pole = 0, .share = y / length, .chain = chain, .place = 1};
    deflated_.push_back({.chain = chain, .place = 1, .earlier = y / length, .own = -x / length, .null = 1});
  }

  // Values come in ascending order.
  void add(Index i, double value) {
    Row& row = rows_[i];
    const double d = scaled(value);
    row.chain = static_cast<double>(i);
    if (rho_ * std::abs(row.z) <= tolerance_)
      return deflated_.push_back({.value = value, .chain = row.chain});
    const double length = std::hypot(open_.z, row.z), c = row.z / length, s = open_.z / length;
    if (chain_.empty() || std::abs((d - open_.d) * (singular_ ? 1 : c * s)) > tolerance_) {
      close_chain();
      open_ = {d, row.z};
    } else {
      row.chain = rows_[chain_.front()].chain;
      row.place = static_cast<double>(chain_.size());
      const double moved = singular_ ? 0 : (d - open_.d) * s * s;
      deflated_.push_back({.value = std::ldexp(open_.d + moved, exponent_),
                           .chain = row.chain,
                           .place = row.place,
                           .earlier = c / open_.z,
                           .own = -s});
      open_ = {d - moved, length};
    }
    chain_.push_back(i);
  }

  void close_chain() {
    if (chain_.empty()) return;
    for (const Index i : chain_) {
      rows_[i].pole = static_cast<double>(poles_.size());
      rows_[i].share = rows_[i].z / open_.z;
    }
    poles_.push_back(open_);
    chain_.clear();
  }

  bool singular_;
  int exponent_ = 0;
  double tolerance_ = 0, rho_ = 0;
  std::vector<Row> rows_;
  std::vector<Pole> poles_;
  std::vector<Column> deflated_;
  std::vector<Index> chain_;  // the rows of the pole that is still open
  Pole open_{};
};

// `lines` is the upper half's last tile.
void deflate(Tiles<const double> ends, Tile<const double> lines, Tiles<double> poles, Tiles<double> rows,
             Tiles<double> columns, bool singular) {
  const std::vector<Ends> halves = records_in<Ends>(ends);
  const Index first = ends[0].first_col();
  Deflation(halves, lines.first_col() + lines.cols() - first, records_in<Line>(lines).back(), singular,
            first + std::ssize(halves) < lines.array().cols)
      .write(poles, rows, columns);
}

double inspect_deflate(TileShapes ends, TileShape lines, TileShapes poles, TileShapes rows,
                       TileShapes columns) {
  const Index m = count_in<Ends>(ends);
  require_fit(count_in<Line>(lines) > 0 && lies_in(lines, ends, m - 1) && count_in<Pole>(poles) == m &&
              count_in<Row>(rows) == m && count_in<Column>(columns) == m);
  return 1000 * static_cast<double>(m);
}

TILEYARD_KERNEL(deflate, .parameters = "ends, lines, poles, rows, columns, singular=false",
                .summary = "Sorts and deflates the values of two halves, and sets up their secular equation.",
                .inspect = inspector<inspect_deflate>);

}  // namespace
}  // namespace tileyard::merge
