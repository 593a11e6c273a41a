#include <catch2/catch_test_macros.hpp>

#include "tests/unit/core/plan/simulation.h"

namespace tileyard::simulation {
namespace {

using Failures = std::vector<std::string>;

class RandomScript {
 public:
  RandomScript(int agents, std::uint64_t seed) : agents_(agents), random_(seed) {}

  Script make(int steps) {
    for (int i = 0; i < steps; ++i) {
      const Index choice = below(100);
      if (live_.size() < 2 || (choice < 4 && live_.size() < 5))
        create();
      else if (choice < 8)
        drop();
      else if (choice < 9)
        script_.steps.push_back({Step::Kind::fence});
      else if (choice < 12)
        read();
      else if (choice < 32)
        range();
      else
        call();
    }
    return script_;
  }

 private:
  Index below(Index limit) { return static_cast<Index>(random_() % limit); }

  void create() {
    const Index side = 1 + below(agents_ > 8 ? 40 : 14);
    const ty_array request{.rows = side,
                           .cols = side,
                           .tile_height = 4,
                           .structure = static_cast<std::int32_t>(TY_FULL + below(4)),
                           .distribution = static_cast<std::int32_t>(TY_BLOCK_CYCLIC + below(6))};
    live_.push_back(static_cast<int>(script_.layouts.size()));
    script_.layouts.push_back(*Layout::resolve(request, agents_));
    script_.steps.push_back({Step::Kind::create, live_.back()});
  }

  void drop() {
    const auto which = live_.begin() + below(std::ssize(live_));
    script_.steps.push_back({Step::Kind::drop, *which});
    live_.erase(which);
  }

  void read() {
    const int array = live_[below(std::ssize(live_))];
    const Index diagonal = below(script_.layouts[array].tile_rows());
    script_.steps.push_back({.kind = Step::Kind::read, .uses = {{array, diagonal, diagonal}}});
  }

  // It may have no meaning, and is then left out.
  Use running_tile(const IndexSpace& space) {
    Use use{live_[below(std::ssize(live_))]};
    const auto choose = [&](Index& start, Index& by_i, Index& by_j) {
      const Index step = std::array<Index, 5>{1, 1, 1, 2, -1}[below(5)];
      if (below(4) > 0) (below(2) == 0 ? by_i : by_j) = step;
      start = below(script_.layouts[use.array].tile_rows()) - by_i * space.i().begin - by_j * space.j().begin;
    };
    choose(use.row, use.steps.row_by_i, use.steps.row_by_j);
    choose(use.col, use.steps.col_by_i, use.steps.col_by_j);
    return use;
  }

  bool has_meaning(const Step& step) {
    std::map<int, FlowArray> arrays;
    const RangeCall range = range_of(
        step, [&](int a) { return &arrays.try_emplace(a, ArrayId{}, script_.layouts[a], "").first->second; });
    bool sound = !range.place || !range.place->origin.array->layout().replicated();
    step.space.for_each(
        [&](Turn turn) { sound = sound && (!range.place || range.place->at(turn).stored()); });
    RangeCalls calls(range);
    step.space.for_each([&](Turn turn) {
      sound = sound && place_of(calls.at(turn)) && !repeats_written_tile(calls.at(turn));
    });
    return sound;
  }

  void range() {
    const Index longest = agents_ > 8 ? 7 : 4, i = below(3) - 1, j = below(3) - 1;
    Step step{.kind = Step::Kind::range, .priority = below(3)};
    step.space = {{i, i + 1 + below(longest)},
                  {j, j + 1 + below(longest)},
                  below(3) == 0 ? below(3) - 1 : -99,
                  below(3) == 0 ? below(3) : 99};
    if (step.space.empty()) return;
    for (Index wanted = 1 + below(3), tries = 0; std::ssize(step.uses) < wanted && tries < 40; ++tries) {
      Use& use = step.uses.emplace_back(running_tile(step.space));
      use.written = below(5) < 2;
      use.blank = use.written && below(4) == 0;
      use.rows = below(12) == 0 ? below(3) : 1;
      if (!has_meaning(step)) step.uses.pop_back();
    }
    if (below(3) == 0) step.place_tiles = running_tile(step.space);
    if (!has_meaning(step)) step.place_tiles.reset();
    script_.steps.push_back(step);
  }

  void call() {
    Step step{.priority = below(3)};
    if (below(6) == 0) step.place = static_cast<AgentId>(below(agents_));
    std::map<int, FlowArray> arrays;
    std::vector<Operand> operands;
    for (Index count = 1 + below(4); count > 0; --count) {
      const int array = live_[below(std::ssize(live_))];
      const Layout& layout = script_.layouts[array];
      Use use{array, below(layout.tile_rows()), below(layout.tile_cols()), 1, 1, below(5) < 2};
      use.blank = use.written && below(4) == 0;
      if (below(4) == 0) {
        use.rows = below(4);
        use.cols = below(3);
      }
      FlowArray& known = arrays.try_emplace(array, ArrayId{}, layout, "").first->second;
      operands.push_back({&known, use.row, use.col, use.rows, use.cols, use.written});
      if (place_of({.operands = operands}) && !repeats_written_tile({.operands = operands}))
        step.uses.push_back(use);
      else
        operands.pop_back();
    }
    if (std::ranges::none_of(step.uses, &Use::written) && below(2) == 0)
      step.place = kEveryAgent;  // as `read` does
    script_.steps.push_back(step);
  }

  int agents_;
  std::mt19937_64 random_;
  Script script_;
  std::vector<int> live_;
};

// One array whose tile i lives on agent i % agents.
Script column(int agents, Index tiles, const std::vector<std::vector<Use>>& calls) {
  Script script{
      {*Layout::resolve({.rows = tiles, .cols = 1, .tile_height = 1, .distribution = TY_ROW_CYCLIC}, agents)},
      {{Step::Kind::create}}};
  for (const std::vector<Use>& uses : calls) script.steps.push_back({.uses = uses});
  return script;
}
Use in(Index tile) { return {0, tile, 0}; }
Use out(Index tile) { return {0, tile, 0, 1, 1, true}; }

void require_sequential_result(const Cluster& cluster, int job, const Script& script) {
  REQUIRE(cluster.failures == Failures{});
  REQUIRE(cluster.quiet(job));
  REQUIRE(cluster.hashes_agree(job));
  REQUIRE(cluster.excess() == 0);
  REQUIRE(cluster.contents(job) == run_sequentially(script));
}

TEST_CASE("random flows give the sequential result in the least memory, whatever the window and the order") {
  std::uint64_t seed = 0;
  for (const int agents : {1, 2, 3, 5, 8, 17, 64}) {
    for (const Index window : {1, 2, 7, 1000}) {
      for (int round = 0; round < (agents > 8 ? 3 : 30); ++round) {
        CAPTURE(agents, window, ++seed);
        const Script script = RandomScript(agents, seed).make(200);
        Cluster cluster(agents, 1 + round % 3, seed);
        cluster.lending = round % 4 < 3;
        cluster.relaying = round % 5 < 4;
        const int job = cluster.add_job(script, window, round % 2 == 0 ? 0 : 2048);
        cluster.run();
        require_sequential_result(cluster, job, script);
        cluster.retire(job);
        REQUIRE(cluster.allocated() == 0);
      }
    }
  }
}

TEST_CASE(
    "flows that page give the sequential result with the least cache, whatever the order of the disks") {
  std::uint64_t seed = 1000;
  Index read_bytes = 0;
  for (const int agents : {1, 2, 3, 5, 8, 17, 64}) {
    for (const Index window : {1, 2, 7, 1000}) {
      for (int round = 0; round < (agents > 8 ? 3 : 30); ++round) {
        CAPTURE(agents, window, ++seed);
        Script script = RandomScript(agents, seed).make(200);
        script.pages = true;
        Cluster cluster(agents, 1 + round % 3, seed);
        cluster.lending = round % 4 < 3;
        cluster.relaying = round % 5 < 4;
        const int job = cluster.add_job(script, window, round % 2 == 0 ? 0 : 512);
        cluster.run();
        require_sequential_result(cluster, job, script);
        read_bytes += cluster.read_bytes();
        cluster.retire(job);
        REQUIRE(cluster.allocated() == 0);
      }
    }
  }
  CHECK(read_bytes > 1 << 20);
}

TEST_CASE("two jobs share one budget, in memory or paging, and cancelling one leaves the other right") {
  for (std::uint64_t seed = 0; seed < 450; ++seed) {
    CAPTURE(seed);
    const int agents = 2 + static_cast<int>(seed % 5);
    Script first = RandomScript(agents, seed).make(120), second = RandomScript(agents, ~seed).make(120);
    first.pages = seed >= 150;
    second.pages = seed >= 300;
    Cluster cluster(agents, 1 + static_cast<int>(seed % 2), seed);
    cluster.lending = cluster.relaying = seed % 4 < 3;
    const int a = cluster.add_job(first, 1 + static_cast<Index>(seed % 7));
    const int b = cluster.add_job(second, 3);
    cluster.run(static_cast<Index>(seed % 150) * 13);
    const bool cancelled = seed % 3 != 0;
    if (cancelled) cluster.cancel(a);
    cluster.run();
    REQUIRE(cluster.quiet(a));
    if (!cancelled) require_sequential_result(cluster, a, first);
    cluster.retire(a);
    require_sequential_result(cluster, b, second);
    cluster.retire(b);
    REQUIRE(cluster.allocated() == 0);
  }
}

TEST_CASE("a supply holds no place in the window") {
  // f(A@0, X@1); f(B@0, Y@1); f(B@0, Z@1); g(A@0)
  const Script script = column(2, 6, {{in(0), out(1)}, {in(2), out(3)}, {in(2), out(5)}, {out(0)}});
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Cluster cluster(2, 1, seed);
    const int job = cluster.add_job(script, 1);
    cluster.run();
    require_sequential_result(cluster, job, script);
  }
}

TEST_CASE("a copy that is dropped and fetched again is still the same version") {
  // Agent 1 has room for one copy, so B pushes A out. The owner may not overwrite A in between.
  const Script script = column(2, 4, {{in(0), out(1)}, {in(2), out(1)}, {in(0), out(1)}, {out(0)}});
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Cluster cluster(2, 1, seed);
    const int job = cluster.add_job(script, 1);
    cluster.run();
    require_sequential_result(cluster, job, script);
    REQUIRE(cluster.fetches == 3);
  }
}

TEST_CASE("copies give up their room at once, until the job comes back to one") {
  std::vector<std::vector<Use>> calls;
  for (int pass = 0; pass < 5; ++pass) {
    for (const Index tile : {0, 2, 4}) calls.push_back({in(tile), out(1)});
  }
  const Script script = column(2, 6, calls);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Cluster cluster(2, 1, seed);
    const int job = cluster.add_job(script, 1, 2048);
    cluster.run();
    require_sequential_result(cluster, job, script);
    REQUIRE(cluster.fetches == 3 + 2);  // the last copy of the first pass is still there
  }
}

TEST_CASE("many readers on one agent share one notice and one fetch, and bystanders make no record") {
  const Script script = column(4, 12, {{in(0), out(1)}, {in(0), out(5)}, {in(0), out(9)}});
  Cluster cluster(4, 1, 1);
  const int job = cluster.add_job(script, 8);
  cluster.run();
  require_sequential_result(cluster, job, script);
  CHECK(cluster.fetches == 1);
  CHECK(cluster.notices == 2);  // ready, release
  CHECK(cluster.task_records == 3);
}

// C_ij += A_ik A_kj, for i, j and k below `side`, in two arrays of one grid.
Script product(int agents, Index side) {
  const Layout layout = *Layout::resolve({.rows = side, .cols = side, .tile_height = 1}, agents);
  Script script{{layout, layout}, {{Step::Kind::create, 0}, {Step::Kind::create, 1}}};
  for (Index k = 0; k < side; ++k) {
    script.steps.push_back(
        {.kind = Step::Kind::range,
         .uses = {{.array = 0, .row = 0, .col = k, .steps = {.row_by_i = 1}},
                  {.array = 0, .row = k, .col = 0, .steps = {.col_by_j = 1}},
                  {.array = 1, .row = 0, .col = 0, .written = true, .steps = {1, 0, 0, 1}}},
         .space = {{0, side}, {0, side}, -side, side}});
  }
  return script;
}

TEST_CASE("of a range, each agent looks only at its own tasks") {
  const Script script = product(16, 12);
  Cluster cluster(16, 1, 1);
  const int job = cluster.add_job(script, 5, 4096);
  cluster.run();
  require_sequential_result(cluster, job, script);
  CHECK(cluster.looks == 12 * 12 * 12);
}

TEST_CASE("the readers of a crowded tile fetch it from each other") {
  std::vector<std::vector<Use>> calls{{out(0)}};
  for (Index reader = 1; reader < 32; ++reader) calls.push_back({in(0), out(reader)});
  const Script script = column(32, 32, calls);
  Index from_the_owner = 0;
  constexpr Index kRuns = 20;
  for (std::uint64_t seed = 0; seed < kRuns; ++seed) {
    Script kept = script;
    kept.steps.push_back({Step::Kind::fence});  // so that no reader lets its copy go
    Cluster cluster(32, 1, seed);
    cluster.relaying = true;
    const int job = cluster.add_job(kept, 4);
    cluster.run();
    require_sequential_result(cluster, job, kept);
    REQUIRE(cluster.fetches == 31);
    from_the_owner += cluster.served[AgentId{0}];
  }
  CHECK(from_the_owner <= kRuns * (2 * kTuning.direct_readers + 1));
}

TEST_CASE("an agent with all the work lends some, on one host and between hosts") {
  std::vector<std::vector<Use>> calls;
  for (Index tile = 0; tile < 200; tile += 4) calls.push_back({in(tile + 1), out(tile)});
  const Script script = column(4, 200, calls);
  for (const int agents_per_host : {1, 2, 4}) {
    Index loans = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Cluster cluster(4, agents_per_host, seed);
      cluster.lending = true;
      const int job = cluster.add_job(script, 100, 4096);
      cluster.run();
      require_sequential_result(cluster, job, script);
      loans += cluster.loans;
    }
    CHECK(loans > 20);
  }
}

TEST_CASE("a tile that is only written is not fetched") {
  Script script = column(2, 2, {{out(0), {0, 1, 0, 1, 1, true, true}}});
  Cluster cluster(2, 1, 1);
  const int job = cluster.add_job(script, 1);
  cluster.run();
  require_sequential_result(cluster, job, script);
  CHECK(cluster.fetches == 0);
}

TEST_CASE("the turns of a loop are counted, and its zones cover it") {
  std::mt19937_64 random(1);
  const auto near_zero = [&] { return static_cast<Index>(random() % 13) - 6; };
  for (int round = 0; round < 2000; ++round) {
    const Span i{near_zero(), near_zero()}, j{near_zero(), near_zero()};
    const Index least = near_zero(), most = near_zero() + 3;
    std::vector<Turn> expected, found;
    for (Index y = j.begin; y < j.end; ++y) {
      for (Index x = std::max(i.begin, y + least); x < i.end && x - y <= most; ++x)
        expected.push_back({x, y});
    }
    const IndexSpace space(i, j, least, most);
    space.for_each([&](Turn turn) { found.push_back(turn); });
    REQUIRE(found == expected);
    REQUIRE(space.count() == std::ssize(expected));
    for (int zone = 0; zone < IndexSpace::kZones; ++zone) {
      REQUIRE(space.zone(zone).count() ==
              std::ranges::count_if(expected, [&](Turn turn) { return space.zone_of(turn) == zone; }));
    }
  }
}

TEST_CASE("an agent that expands another flow is noticed") {
  const Script script = column(2, 4, {{out(0)}, {in(0), out(1)}});
  const Script skips_a_write = column(2, 4, {{in(0), out(1)}});
  Cluster cluster(2, 1, 1);
  const int job = cluster.add_job(script, 4, 0, 1, &skips_a_write);
  cluster.run();
  CHECK(cluster.failures.size() == 1);
  CHECK_FALSE(cluster.hashes_agree(job));
}

TEST_CASE("a call that has no meaning is refused by name") {
  const auto failure = [](const std::vector<Use>& uses) {
    const Script script = column(1, 4, {uses});
    Cluster cluster(1, 1, 1);
    cluster.add_job(script, 1);
    cluster.run();
    return cluster.failures.at(0);
  };
  CHECK(failure({out(4)}) == "A0[4,0] is outside the array, which has 4 x 1 tiles, counted from 0");
  CHECK(failure({in(1), out(1)}) == "A0[1,0] is written and passed twice in one call");
  CHECK(failure({{0, 0, 0, 3, 1}, out(2)}) == "A0[2,0] is written and passed twice in one call");
}

}  // namespace
}  // namespace tileyard::simulation
