#include "kernels/routines/solvers/spectra/stopping_rule.h"

#include <iomanip>

#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/tile/solvers/spectra/handles.h"

namespace tileyard {
namespace {

// A residual has stopped falling if so many cycles have not brought it down to this part.
constexpr Index kPatience = 3;
constexpr double kRealFall = 0.9;
// The multiple of the rounding level at which a residual may stop.
constexpr double kRoundingMultiple = 32;
// A residual of this part of its value still leaves some digits.
constexpr double kRoughest = 0.01;
// The least share of an eigenvector that a random vector has, times √n.
constexpr double kUnluckyStart = 1e-3;

}  // namespace

StoppingRule::StoppingRule(Flow& flow, const Operator& a, const SpectrumRequest& request, Index degree)
    : flow_(flow),
      a_(a),
      request_(request),
      degree_(degree),
      epsilon_(epsilon(a.shape.type)),
      tol_(std::max(request.tol, attainable(a.shape))),
      values_(request.k + (request.which == Which::magnitude ? 1 : 0) + (request.start.empty() ? 0 : 1)),
      residuals_(values_.size()),
      descents_(values_.size()) {}

bool StoppingRule::is_met_by(const Spectrum& spectrum) {
  ++cycles_;
  flow_.read<double>(spectrum.values, 0, 0, values_);
  flow_.read<double>(spectrum.residuals, 0, 0, residuals_);
  norm_ = std::max(norm_, flow_.read(spectrum.values, spectrum.values.rows() - 1, 0, 1.0));
  open_.clear();
  for (Index j = 0; j < std::ssize(values_); ++j) {
    Descent& descent = descents_[j];
    ++descent.cycles_since;
    if (residuals_[j] < kRealFall * descent.mark) descent = {residuals_[j], 0};
    if (residuals_[j] <= tol_ * std::abs(values_[j])) continue;
    const bool runner_up = !request_.start.empty() && j + 1 == std::ssize(values_);
    if (j < request_.k || !(runner_up ? is_behind(j) : other_end_is_out_of_reach())) open_.push_back(j);
  }

  // The levels cost a pass over the matrix, so they wait until they can end the iteration.
  const auto has_stopped = [&](Index j) { return descents_[j].cycles_since >= kPatience; };
  if (!flow_.surveying() && (open_.empty() || !std::ranges::all_of(open_, has_stopped))) return open_.empty();
  std::vector<double> sizes(values_.size());
  product_sizes_ = a_.product_sizes(spectrum.left);
  flow_.read<double>(product_sizes_, 0, 0, sizes);
  std::erase_if(open_, [&](Index j) {
    const double residual = residuals_[j], size = std::abs(values_[j]), root = std::sqrt(epsilon_);
    if (residual > kRoundingMultiple * epsilon_ * (sizes[j] + epsilon_ * norm_)) return false;
    // A penalty that ties two unknowns can lift the rounding level above the smallest values.
    const bool own_level = residual <= kRoundingMultiple * epsilon_ * sizes[j];
    if (own_level && (request_.which != Which::smallest || residual <= kRoughest * size)) return true;
    return flow_.surveying() || residual <= root * std::max(size, small_line());
  });
  return open_.empty();
}

// A penalty of 1e30 on a few rows lifts ε² ‖A‖ to the size of the other rows, where it proves nothing.
double StoppingRule::small_line() {
  if (!small_line_) small_line_ = a_.small_line(request_.singular);
  return *small_line_;
}

// A starting vector may be an eigenvector that is not wanted. It converges at once, while the random vectors
// are still on their way past it. The residual of the best of those is at least its share of anything beyond
// the kth value times their distance.
bool StoppingRule::is_behind(Index j) const {
  const double last = values_[request_.k - 1];
  const double margin = request_.which == Which::magnitude ? std::abs(last) - std::abs(values_[j])
                                                           : std::abs(last - values_[j]);
  return residuals_[j] <= kUnluckyStart / std::sqrt(static_cast<double>(a_.shape.cols)) * margin;
}

// That end may be crowded, and need not converge. Suppose that it hid an eigenvalue of the kth's magnitude,
// `margin` beyond its Ritz value. The Ritz vector would have begun with a share of about 1 / √n of that
// eigenvector, each cycle would have raised the share about as a Chebyshev polynomial does, and the residual
// would be at least the share times the margin.
bool StoppingRule::other_end_is_out_of_reach() const {
  constexpr double kLargestShare = 0.1;
  const double last = values_[request_.k - 1], next = values_[request_.k];
  const double margin = last < 0 ? -last - next : last + next;
  if (!(margin > 0) || last == 0) return false;
  const double growth = std::cosh(static_cast<double>(degree_) * std::acosh(1 + margin / std::abs(last)));
  const double share = kUnluckyStart / std::sqrt(static_cast<double>(a_.shape.rows)) *
                       std::pow(growth, static_cast<double>(cycles_));
  return residuals_[request_.k] <= std::min(share, kLargestShare) * margin;
}

Error StoppingRule::failure() const {
  const Index j = open_.front();
  const auto unscaled = [&](double x) { return std::ldexp(x, a_.exponent); };
  return {Reason::not_converged,
          concat(request_.purpose, " did not converge on ", a_.shape.name, " in ", cycles_,
                 cycles_ == 1 ? " iteration: " : " iterations: ",
                 j < request_.k ? concat("value ", j + 1) : "the next value, which may belong among them,",
                 std::setprecision(2), " is about ", unscaled(values_[j]), " with a residual of ",
                 unscaled(residuals_[j]), ", where the matrix has a norm of about ", unscaled(norm_),
                 ". Allow more iterations, a larger tol or a larger k.")};
}

}  // namespace tileyard
