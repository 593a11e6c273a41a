#include <tileyard/kernel.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>
#include <thread>

#include "tests/unit/agent/local_agents.h"

namespace tileyard {
namespace {

using Path = LocalAgents::Path;
constexpr Index kTiles = 12;

Index mixed(Index a, Index b) { return (a * 31 + b * 17 + 1) % 1'000'003; }

void set(Tile<Index> x, Index value) { std::ranges::fill(x, value); }
TILEYARD_KERNEL(set, .parameters = "X, value");

void mix(Tile<const Index> from, Tile<Index> x, Tile<Index> y) {
  for (Index i = 0; i < x.size(); ++i) y[i] = mixed(y[i], x[i] = mixed(x[i], from[i]));
}
TILEYARD_KERNEL(mix);

void refuse(Tile<Index> x) { throw Error(Reason::singular, "no pivot", x.first_row() + 1); }
TILEYARD_KERNEL(refuse);

void slow_mix(Tile<const Index> from, Tile<Index> x, Tile<Index> y, Nanoseconds time) {
  for (const Nanoseconds until = now() + time; now() < until;) relax_cpu();
  mix(from, x, y);
}
TILEYARD_KERNEL(slow_mix);

std::atomic<Index> arrivals{0};

// Keeps its worker until `expected` tasks have arrived.
void meet(Tile<Index> /*x*/, Index expected) {
  if (expected > 0) ++arrivals;
  while (arrivals < expected) std::this_thread::yield();
}
TILEYARD_KERNEL(meet);

const Kernel kSet("set");
const Kernel kMix("mix");

Array numbered_column(Flow& flow, Index tile_height) {
  Array a = flow.create({.rows = kTiles * tile_height,
                         .cols = 1,
                         .type = ElementType::int64,
                         .tile_height = tile_height,
                         .distribution = Distribution::row_cyclic,
                         .name = "A"});
  for (Index i = 0; i < kTiles; ++i) flow.call(kSet, a(i, 0), i);
  return a;
}

// Calls visit(from, x, y) with three different tiles.
template <class Visit>
void random_triples(int count, const Visit& visit) {
  std::mt19937 random(count);
  for (int i = 0; i < count; ++i) {
    const auto from = static_cast<Index>(random() % kTiles);
    visit(from, (from + 1 + static_cast<Index>(random() % 5)) % kTiles,
          (from + 6 + static_cast<Index>(random() % 5)) % kTiles);
  }
}

std::vector<Index> mixed_in_sequence(int calls) {
  std::vector<Index> tiles(kTiles);
  std::iota(tiles.begin(), tiles.end(), 0);
  random_triples(calls, [&](Index from, Index x, Index y) {
    tiles[y] = mixed(tiles[y], tiles[x] = mixed(tiles[x], tiles[from]));
  });
  return tiles;
}

TEST_CASE("tasks that read and write tiles of other agents give the sequential result") {
  const auto [agents, cores] = GENERATE(std::pair(1, 3), std::pair(2, 2), std::pair(3, 1));
  const Path path = GENERATE(Path::shared_memory, Path::tcp, Path::strict_tcp);
  LocalAgents cluster(agents, cores, path);
  // The tall tiles take several chunks to move.
  for (const auto& [window, height, calls] :
       {std::tuple(1, 3, 60), std::tuple(50, 3, 300), std::tuple(8, 70'000, 8)}) {
    CAPTURE(agents, cores, path, window);
    const Outcome outcome = cluster.run(
        [&](Flow& flow) {
          const Array a = numbered_column(flow, height);
          random_triples(
              calls, [&](Index from, Index x, Index y) { flow.call(kMix, a(from, 0), a(x, 0), a(y, 0)); });
          flow.fence();
          for (Index i = 0; i < kTiles; ++i)
            flow.report(std::to_string(i), flow.read<Index>(a, (i + 1) * height - 1, 0, 0));
        },
        window);

    const std::vector<Index> expected = mixed_in_sequence(calls);
    REQUIRE_FALSE(outcome.failure);
    for (Index i = 0; i < kTiles; ++i) CHECK(outcome.scalars.at(std::to_string(i)).integer() == expected[i]);
    CHECK(outcome.agreed);
    CHECK(outcome.tasks == kTiles + calls);
    CHECK((outcome.fabric_bytes > 0) == (agents > 1 && path != Path::shared_memory));
    CHECK(cluster.memory_used() == 0);
  }
}

TEST_CASE("runs of tiny, brief and long tasks give the sequential result") {
  const auto [agents, cores] = GENERATE(std::pair(1, 2), std::pair(1, 4), std::pair(2, 1), std::pair(2, 2));
  const Index window = GENERATE(3, 2048);
  CAPTURE(agents, cores, window);
  constexpr int kCalls = 6000;
  LocalAgents cluster(agents, cores, Path::shared_memory);
  const Outcome outcome = cluster.run(
      [&](Flow& flow) {
        static const Kernel kernel("slow_mix");
        const Array a = numbered_column(flow, 1);
        Index call = 0;
        random_triples(kCalls, [&](Index from, Index x, Index y) {
          constexpr std::array<Nanoseconds, 4> kTimes = {0, 1000, 0, 8000};
          const Nanoseconds time = ++call % 701 == 0 ? 300 * kMicrosecond : kTimes[call / 500 % 4];
          flow.call({.priority = x % 3}, kernel, a(from, 0), a(x, 0), a(y, 0), time);
        });
        for (Index i = 0; i < kTiles; ++i) flow.report(std::to_string(i), flow.read<Index>(a, i, 0, 0));
      },
      window);

  const std::vector<Index> expected = mixed_in_sequence(kCalls);
  REQUIRE_FALSE(outcome.failure);
  for (Index i = 0; i < kTiles; ++i) CHECK(outcome.scalars.at(std::to_string(i)).integer() == expected[i]);
  CHECK(outcome.agreed);
  CHECK(outcome.tasks == kTiles + kCalls);
}

TEST_CASE("long tasks that follow tiny ones of the same kernel run side by side") {
  LocalAgents cluster(1, 2, Path::shared_memory);
  constexpr Index kTiny = 30'000;
  arrivals = 0;
  const Outcome outcome = cluster.run(
      [](Flow& flow) {
        static const Kernel kernel("meet");
        const Array a = flow.create({.rows = 500, .cols = 1, .type = ElementType::int64, .tile_height = 1});
        for (Index i = 0; i < kTiny + 2; ++i) flow.call(kernel, a(i % 500, 0), i < kTiny ? 0 : 2);
      },
      2048);
  CHECK(outcome.tasks == kTiny + 2);
  CHECK(arrivals == 2);
}

TEST_CASE("a job that takes no checkpoints keeps none of the values that it reads") {
  LocalAgents cluster(1, 1, Path::shared_memory);
  const Outcome outcome = cluster.run([](Flow& flow) {
    flow.report("read", flow.read<Index>(numbered_column(flow, 1), 5, 0, 0));
    flow.report("kept", std::ssize(static_cast<JobFlow*>(flow.raw())->reads().bytes()));
  });
  CHECK(outcome.scalars.at("read").integer() == 5);
  CHECK(outcome.scalars.at("kept").integer() == 0);
}

TEST_CASE("more notices than a mailbox holds all arrive") {
  LocalAgents cluster(2, 1, Path::shared_memory);
  constexpr Index kMany = 6 * Mailbox::kSlots;
  const Outcome outcome = cluster.run([](Flow& flow) {
    ArraySpec spec{.rows = kMany,
                   .cols = 3,
                   .type = ElementType::int64,
                   .tile_height = 1,
                   .grid_rows = 1,
                   .grid_cols = 2};
    const Array a = flow.create(spec);
    for (Index i = 0; i < kMany; ++i) flow.call(kSet, a(i, 1), i);
    flow.call(kSet, a(0, 0), 0);
    flow.call(kSet, a(0, 2), 0);
    flow.fence();
    for (Index i = 0; i < kMany; ++i) flow.call(kMix, a(i, 1), a(0, 0), a(0, 2));
    flow.report("x", flow.read<Index>(a, 0, 0, 0));
  });
  Index expected = 0;
  for (Index i = 0; i < kMany; ++i) expected = mixed(expected, i);
  CHECK(outcome.scalars.at("x").integer() == expected);
}

TEST_CASE("a kernel's failure stops its job on every agent, and the next job runs") {
  LocalAgents cluster(2, 2, GENERATE(Path::shared_memory, Path::tcp));
  const Outcome failed = cluster.run([](Flow& flow) {
    const Array a = numbered_column(flow, 4);
    static const Kernel kernel("refuse");
    flow.call(kernel, a(3, 0));
    while (true) flow.call(kMix, a(3, 0), a(4, 0), a(5, 0));
  });
  const Failure failure = failed.failure.value_or(Failure{});
  CHECK(failure.reason == Reason::singular);
  CHECK(failure.index == 13);
  CHECK(failure.task == "refuse(A[3,0])");
  CHECK(cluster.memory_used() == 0);
  CHECK(cluster.run([](Flow& flow) { numbered_column(flow, 4); }).tasks == kTiles);
}

TEST_CASE("an endless job lets another finish, and can be cancelled") {
  LocalAgents cluster(2, 1, GENERATE(Path::shared_memory, Path::tcp));
  LocalAgents::Run endless(
      cluster,
      [](Flow& flow) {
        const Array a = numbered_column(flow, 4);
        while (true) flow.call(kMix, a(0, 0), a(1, 0), a(2, 0));
      },
      64);
  CHECK(cluster.run([](Flow& flow) { numbered_column(flow, 4); }).tasks == kTiles);
  endless.cancel();
  CHECK_FALSE(endless.wait().failure);
  CHECK(cluster.memory_used() == 0);
}

TEST_CASE("temporaries made in a loop wait for the memory of earlier ones") {
  LocalAgents cluster(1, 2, Path::shared_memory);
  const Outcome outcome = cluster.run(
      [](Flow& flow) {
        for (int i = 0; i < 10; ++i) numbered_column(flow, 100'000);  // 9.6 MB each, in a budget of 64 MiB
      },
      1000);
  CHECK_FALSE(outcome.failure);
  CHECK(outcome.tasks == 10 * kTiles);
}

TEST_CASE("a call that does not fit its kernel is refused by name") {
  LocalAgents cluster(1, 1, Path::shared_memory);
  const auto message = [&](const LocalAgents::Program& program) {
    return cluster.run(program).failure.value_or(Failure{}).message;
  };
  CHECK(message([](Flow& flow) { flow.call(kSet, numbered_column(flow, 1)(0, 0), 0.5); }) ==
        "set: value must be an integer, not a real number");
  CHECK(message([](Flow& flow) {
          flow.call(kSet, flow.create({.rows = 1, .cols = 1, .name = "B"})(0, 0), 0);
        }) == "set: X must hold int64, but B holds float64");
  CHECK(message([](Flow& flow) { flow.call(Kernel("sett"), 0); }) ==
        "there is no kernel 'sett'; did you mean 'set'?");
}

}  // namespace
}  // namespace tileyard
