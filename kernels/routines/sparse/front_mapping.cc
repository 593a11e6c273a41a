#include "kernels/routines/sparse/front_mapping.h"

#include <cmath>
#include <numeric>

namespace tileyard::sparse {
namespace {

// What a front costs beside its flops, in flops: for each of its elements, and in all.
constexpr double kAssemblyWork = 40;
constexpr double kFrontWork = 20'000;
// An agent joins a crew only for more than this part of its time. That is also the imbalance allowed.
constexpr double kLeastShare = 0.06;
// Of a light subtree's tallest front, and of all its fronts' areas together.
constexpr Index kMostLightRows = 400;
constexpr Index kMostLightArea = Index{1} << 20;
// A front is crowded if its children's updates have this many times its area. As many of them are not
// deferred.
constexpr double kCrowd = 16;

double work_of(const Front& front) {
  const auto k = static_cast<double>(front.pivots), m = static_cast<double>(front.height);
  return k * m * (m - k) + k * k * k / 3 + kAssemblyWork * m * m + kFrontWork;
}

// Agent r stands for the interval from r to r + 1.
struct Share {
  double begin = 0;
  double length = 0;
};

Crew crew_for(const Share& share, const Crew& whole, bool worth_sharing) {
  const auto agent_at = [&](double x) {
    return std::clamp(static_cast<int>(x), whole.first, whole.first + whole.size - 1);
  };
  const int first = agent_at(share.begin + kLeastShare),
            last = agent_at(share.begin + share.length - kLeastShare);
  return worth_sharing && first < last ? Crew{first, last - first + 1}
                                       : Crew{agent_at(share.begin + share.length / 2), 1};
}

}  // namespace

FrontMapping::FrontMapping(std::span<const Front> fronts, int members, Index tile,
                           std::pmr::memory_resource* memory)
    : child_starts_(fronts.size() + 2, memory),
      children_(fronts.size(), memory),
      crews_(fronts.size(), memory),
      first_below_(fronts.size(), memory),
      light_(fronts.size(), false, memory),
      deferred_(fronts.size(), false, memory) {
  const auto count = std::ssize(fronts);
  for (const Front& front : fronts) ++child_starts_[front.parent + 2];
  std::exclusive_scan(child_starts_.begin(), child_starts_.end(), child_starts_.begin(), Index{0});
  std::pmr::vector<double> work(count, memory);  // of subtrees
  for (Index f = 0; f < count; ++f) {
    children_[child_starts_[fronts[f].parent + 2]++] = f;
    work[f] += work_of(fronts[f]);
    if (fronts[f].parent >= 0) work[fronts[f].parent] += work[f];
  }

  const double least_shared = 4 * std::pow(static_cast<double>(tile), 3);
  std::pmr::vector<Share> shares(count, memory);
  const auto divide = [&](Index parent, Share share, const Crew& crew) {
    double total = 0;
    for (const Index child : children(parent)) total += work[child];
    for (const Index child : children(parent)) {
      shares[child] = {share.begin, share.length * work[child] / total};
      crews_[child] = crew_for(shares[child], crew, work[child] > least_shared);
      share.begin += shares[child].length;
    }
  };
  divide(-1, {0, static_cast<double>(members)}, {0, members});
  for (Index f = count - 1; f >= 0; --f) divide(f, shares[f], crews_[f]);
  classify(fronts, work);
}

void FrontMapping::classify(std::span<const Front> fronts, std::span<const double> work) {
  std::pmr::vector<Index> area(fronts.size(), children_.get_allocator());  // of light subtrees
  for (Index f = 0; f < std::ssize(fronts); ++f) {
    first_below_[f] = children(f).empty() ? f : first_below_[children(f).front()];
    area[f] = front_area(fronts[f]);
    bool light = crews_[f].size == 1 && fronts[f].height <= kMostLightRows;
    double updates = 0;
    for (const Index child : children(f)) {
      light = light && light_[child];
      if (light) area[f] += area[child];
      updates += static_cast<double>(update_area(fronts[child]));
    }
    light_[f] = light && area[f] <= kMostLightArea;
    if (crews_[f].size == 1 || updates <= kCrowd * static_cast<double>(front_area(fronts[f]))) continue;
    for (const Index child : children(f))
      deferred_[child] = crews_[child].size == 1 && kCrowd * work[child] < work[f];
  }
}

}  // namespace tileyard::sparse
