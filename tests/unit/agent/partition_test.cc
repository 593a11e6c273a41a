#include "agent/memory/partition.h"

#include <catch2/catch_test_macros.hpp>
#include <random>

#include "agent/memory/segment.h"

namespace tileyard {
namespace {

TEST_CASE("what fits the budget in bytes is allocated, apart from all else") {
  constexpr Index kBudget = Index{24} << 20;
  const auto segment = *Segment::create(Partition::address_space_for(kBudget));
  Partition partition(
      segment->memory(), kBudget,
      {[](auto /*pages*/) {}, [](std::span<std::byte> pages) { return Registration{pages}; }});
  std::mt19937 random(kBudget);
  std::map<std::byte*, Index> live;
  for (int step = 0; step < 3000; ++step) {
    if (!live.empty() && random() % 5 < 2) {
      const auto victim = std::next(live.begin(), static_cast<Index>(random() % live.size()));
      partition.free(victim->first, victim->second);
      live.erase(victim);
      continue;
    }
    const Index bytes = kTileAlignment * static_cast<Index>(1 + random() % (Index{1} << random() % 17));
    if (partition.used() + bytes > kBudget) continue;
    std::byte* data = partition.allocate(bytes);
    REQUIRE(data != nullptr);
    const std::span<std::byte> slab = partition.registration_of(data).memory;
    const auto placed = live.emplace(data, bytes).first;
    REQUIRE((data - slab.data()) % kTileAlignment == 0);
    REQUIRE(data + bytes <= slab.data() + slab.size());
    REQUIRE((placed == live.begin() || std::prev(placed)->first + std::prev(placed)->second <= data));
    REQUIRE((std::next(placed) == live.end() || data + bytes <= std::next(placed)->first));
  }
  for (const auto& [data, bytes] : live) partition.free(data, bytes);
  partition.trim();
  CHECK(partition.committed() == 0);
}

TEST_CASE("a terabyte takes some hundreds of registrations") {
  constexpr Index kBudget = Index{1} << 40;
  constexpr Index kTile = Index{32} << 20;
  const auto segment = *Segment::create(Partition::address_space_for(kBudget));
  int registrations = 0;
  Partition partition(segment->memory(), kBudget,
                      {[](auto /*pages*/) {},
                       [&](std::span<std::byte> pages) {
                         ++registrations;
                         return Registration{pages};
                       }});
  for (Index coming = kBudget - kTile; coming >= 0; coming -= kTile)
    REQUIRE(partition.allocate(kTile, coming) != nullptr);
  CHECK(registrations < 400);
}

TEST_CASE("a segment is mapped only with its own ticket") {
  const auto segment = *Segment::create(kHugePage);
  segment->memory()[5] = std::byte{7};
  CHECK(Segment::attach(segment->ticket())->memory()[5] == std::byte{7});
  CHECK(Segment::attach(segment->ticket() + "0") == nullptr);
  CHECK(Segment::attach("") == nullptr);
}

}  // namespace
}  // namespace tileyard
