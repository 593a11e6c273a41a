// Team programs that use global memory, futures and arrays, and that check themselves.
#include <tileyard/subtasks.h>
#include <tileyard/team/atomic.h>
#include <tileyard/team/collectives.h>
#include <tileyard/team/prefetch.h>
#include <tileyard/team/program.h>
#include <tileyard/team/transfer.h>

#include <numeric>

using namespace tileyard;

#define EXPECT(condition) ((condition) ? void() : throw std::logic_error("not so: " #condition))

namespace {

int next_of(const Member& member) { return (member.rank() + 1) % member.size(); }
int previous_of(const Member& member) { return (member.rank() + member.size() - 1) % member.size(); }

// Every member's allocation, by rank.
template <class T>
std::vector<GlobalPtr<T>> share(Member& member, Index count, T value) {
  return allgather(member, member.allocate<T>(count, value));
}

void copies(Member& member, Index n) {
  const auto all = share<Index>(member, n + 2, -1);
  const GlobalPtr<Index> theirs = all[next_of(member)] + 1;
  const Index* own = member.local(all[member.rank()]);
  const GlobalPtr<Index> staging = member.allocate<Index>(n);
  std::vector<Index> heap(n);
  for (Index* buffer : {heap.data(), member.local(staging)}) {
    const Index first = buffer == heap.data() ? 1000 : 5000;
    std::iota(buffer, buffer + n, first * member.rank());
    const PutFutures put = rput_with_source(member, buffer, theirs, n);
    put.source.wait();
    std::fill_n(buffer, n, 0);
    put.operation.wait();
    barrier(member);
    EXPECT(own[0] == -1 && own[n + 1] == -1);
    for (Index k = 0; k < n; ++k) EXPECT(own[k + 1] == first * previous_of(member) + k);
    rget(member, theirs, buffer, n).wait();
    for (Index k = 0; k < n; ++k) EXPECT(buffer[k] == first * member.rank() + k);
    barrier(member);
  }
  Promise<> flood(member);
  for (Index k = 0; k < n; ++k) flood.add(rput(member, -k, theirs + k));
  flood.finalize().wait();
  Future<> joined;
  for (Index k = 0; k < n; ++k)
    joined = when_all(joined, rget(member, theirs + k).then([k](Index value) { EXPECT(value == -k); }));
  joined.wait();
}
TILEYARD_TEAM_PROGRAM(copies, .parameters = "n", .memory = 4 << 20);

void scattered_copies(Member& member) {
  const auto all = share<int>(member, 6 * 5 * 4, 0);
  const GlobalPtr<int> box = all[next_of(member)];
  std::vector<int> sent(3 * 2 * 2), back(6 * 5 * 4), transposed(sent.size());
  std::iota(sent.begin(), sent.end(), 1);
  rput_strided(member, sent.data(), {1, 3, 6}, box + 37, {1, 6, 30}, {3, 2, 2}).wait();
  rget(member, box, back.data(), std::ssize(back)).wait();
  rget_strided(member, box + 37, {1, 6, 30}, transposed.data(), {4, 2, 1}, {3, 2, 2}).wait();
  for (int k = 0; k < 12; ++k) {
    EXPECT(back[37 + k % 3 + k / 3 % 2 * 6 + k / 6 * 30] == k + 1);
    EXPECT(transposed[k % 3 * 4 + k / 3 % 2 * 2 + k / 6] == k + 1);
  }
  EXPECT(std::accumulate(back.begin(), back.end(), 0) == 78);
  barrier(member);

  std::vector<PutPiece<int>> puts;
  std::vector<GetPiece<int>> gets;
  for (int rank = 0; rank < member.size(); ++rank) {
    puts.push_back({&sent[rank], all[rank] + 5 * member.rank(), rank});
    gets.push_back({all[rank] + 5 * member.rank(), &back[5 * rank], rank});
  }
  rput_irregular(member, puts).wait();
  rget_irregular(member, gets).wait();
  for (int rank = 0; rank < member.size(); ++rank)
    EXPECT(std::equal(&sent[rank], &sent[2 * rank], &back[5 * rank]));
}
TILEYARD_TEAM_PROGRAM(scattered_copies);

// Gives the sum of the tickets that were drawn from one counter, by local and remote callers at once.
Index tickets(Member& member, Index n) {
  const auto counters = share<Index>(member, 2, 0)[0];
  const auto real = share<float>(member, 1, 1).back();
  const auto bits = share<std::uint32_t>(member, 4, 6)[next_of(member)];
  Index drawn = 0;
  Promise<> all(member);
  for (Index k = 0; k < n; ++k) {
    if (member.rank() == 0 && k % 2 == 0)
      drawn += std::atomic_ref(*member.local(counters)).fetch_add(1);
    else
      all.add(atomic_fetch(member, Atomic::add, counters, 1).then([&](Index ticket) { drawn += ticket; }));
  }
  all.finalize().wait();
  for (Index seen = 0, before;
       (before = atomic_compare_exchange(member, counters + 1, seen, seen + drawn).wait()) != seen;)
    seen = before;
  atomic_update(member, Atomic::multiply, real, 2).wait();
  const std::pair<Atomic, std::uint32_t> steps[] = {{Atomic::bit_or, 9},  {Atomic::bit_and, 13},
                                                    {Atomic::bit_xor, 1}, {Atomic::min, 5},
                                                    {Atomic::max, ~0U},   {Atomic::store, 7}};
  std::vector<std::uint32_t> before;
  for (const auto& [op, operand] : steps)
    before.push_back(atomic_fetch(member, op, bits + 1, operand).wait());
  EXPECT((before == std::vector<std::uint32_t>{6, 15, 13, 12, 5, ~0U}) && rget(member, bits + 2).wait() == 6);
  barrier(member);
  EXPECT(atomic_load(member, real).wait() == static_cast<float>(1 << member.size()));
  return atomic_load(member, counters + 1).wait();
}
TILEYARD_TEAM_PROGRAM(tickets, .parameters = "n");

// Gives whether the next member shares memory with this one.
bool completions(Member& member) {
  const GlobalPtr<double> cell = share<double>(member, 1, 0)[next_of(member)];
  const bool near = member.is_local(cell);
  EXPECT(near == (member.host_of(next_of(member)) == member.host_of(member.rank())));
  for (const GlobalPtr<double>& any : {cell, cell + 99, GlobalPtr<double>()}) prefetch(member, any);
  const Future<> put = rput(member, 2.5, cell);
  EXPECT(put.ready() == near);
  put.wait();
  const auto joined = when_all(rget(member, cell), put, make_future(7), atomic_load(member, cell));
  EXPECT((joined.outcome() == nullptr) == near);  // which is all that a future ever allocates
  EXPECT(joined.wait() == std::tuple(2.5, 7, 2.5));

  const Future<double> deferred = rget(member, cell, Completion::deferred);
  const auto doubled = deferred.then([&](double x) { return rput(member, 2 * x, cell); });
  EXPECT(!deferred.ready() && !doubled.ready());
  while (!doubled.ready()) member.progress();
  EXPECT(rget(member, cell).wait() == 5);

  Promise<int> later(member);
  Future<int> chain = later.future();
  for (int k = 0; k < 200000; ++k) chain = chain.then([](int x) { return x + 1; });
  const auto skipped = chain.then([](int) { throw invalid_input("no"); }).then([] { EXPECT(false); });
  later.require(2), later.set(1), later.fulfil(1);
  EXPECT(!chain.ready());
  later.fulfil(1);
  EXPECT(chain.wait() == 200001 && skipped.failed());
  try {
    skipped.wait();
  } catch (const Error& error) {
    EXPECT(error.what() == std::string("no"));
  }
  return near;
}
TILEYARD_TEAM_PROGRAM(completions);

void reuses_memory(Member& member, Index bytes) {
  for (Index round = 0; round < 8; ++round) {
    const GlobalPtr<char> block = member.allocate<char>(bytes + 4096 * round);
    EXPECT(member.global(member.local(block) + 5) == block + 5 && !member.global(&round));
    EXPECT(!member.try_allocate<char>(2 * bytes) && !member.try_allocate<double>(Index{1} << 62));
    member.deallocate(block);
  }
}
TILEYARD_TEAM_PROGRAM(reuses_memory, .parameters = "bytes");

// Sleeps with little memory in use, after much has come and gone.
void grows_and_sleeps(Member& member) {
  for (Index mebibytes = 1; mebibytes <= 8; ++mebibytes)
    member.deallocate(member.allocate<char>(mebibytes << 20));
  member.allocate<char>(9 << 20);
  delay_for(member.task(), 1000);
}
TILEYARD_TEAM_PROGRAM(grows_and_sleeps);

// Each member scales its own tiles on all its cores, and adds its rank to one element of every stored tile.
double scale_tiles(Member& member, const GlobalArray<double>& a, const GlobalArray<const double>& by) {
  const double factor = rget(member, by.element(by.rows() - 1)).wait();
  const std::vector<Tile<double>> tiles = a.own_tiles();
  parallel_for(member.task(), 0, std::ssize(tiles), [&](Index k) {
    for (double& x : tiles[k]) x *= factor;
  });
  barrier(member);
  for (Index j = 0; j < a.tile_cols(); ++j) {
    for (Index i = 0; i < a.tile_rows(); ++i) {
      if (a.stores(i, j)) atomic_update(member, Atomic::add, a.global(i, j), member.rank() + 1).wait();
    }
  }
  return factor;
}
TILEYARD_TEAM_PROGRAM(scale_tiles, .parameters = "A, by");

// Steps between tasks that read and write the same tiles, steered by the steps' results.
Index halve_until_small(Flow& flow, const InPlace& x, Index memory) {
  for (Index steps = 1;; ++steps) {
    flow.invoke("sum", {x});
    const auto halve = [&](Member& member) {
      double largest = 0;
      const GlobalArray<double> tiles(member, x);
      for (const Tile<double> tile : tiles.own_tiles()) {
        for (double& element : tile) largest = std::max(largest, element /= 2);
      }
      member.allocate<char>(memory);
      return std::ranges::max(allgather(member, largest));
    };
    if (run_team(flow, {.name = "halve", .writes = {x}, .memory = memory}, halve, 0) < 1) return steps;
  }
}
TILEYARD_ROUTINE(halve_until_small, .parameters = "X, memory=0");

// Each step adds 1 to every element, and its result is the first. Only a lone member is quick about it.
Index count_up(Flow& flow, const InPlace& x, Index steps) {
  const auto step = [&](Member& member) {
    const GlobalArray<Index> tiles(member, x);
    const Index first = member.rank() == 0 ? tiles.local(0, 0)[0] + 1 : 0;
    for (const Tile<Index> tile : tiles.own_tiles()) {
      for (Index& element : tile) ++element;
    }
    if (member.size() > 1) delay_for(member.task(), 0.2);
    return first;
  };
  Index total = 0;
  while (steps-- > 0) total += run_team(flow, {.name = "count", .writes = {x}}, step);
  return total;
}
TILEYARD_ROUTINE(count_up, .parameters = "X, steps");

// The first call leaves a pointer in the array, and a later one uses it.
void keep_pointer(Member& member, const GlobalArray<Index>& kept, bool use) {
  const GlobalPtr<GlobalPtr<int>> place = kept.global(0, 0).as<GlobalPtr<int>>();
  if (use) return rput(member, 1, rget(member, place).wait()).wait();
  if (member.rank() == 0) rput(member, member.allocate<int>(1), place).wait();
}
TILEYARD_TEAM_PROGRAM(keep_pointer, .parameters = "kept, use");

// The last member misbehaves while the others wait in a barrier.
void misbehave(Member& member, std::string_view how) {
  constexpr Index kCount = 100000;
  const GlobalPtr<Index> first = share<Index>(member, kCount, 0)[0];
  std::vector<Index> buffer(kCount + 1);
  if (member.rank() + 1 < member.size()) {
    while (how == "throw" && member.rank() == 0) rget(member, first).wait();
    while (how == "throw") rget(member, first, buffer.data(), kCount).wait();
    while (how == "null") atomic_load(member, first).wait();
    while (how == "spin") rget(member, first, buffer.data(), kCount).wait(), member.progress();
    return barrier(member);
  }
  if (how == "past the end") rput(member, buffer.data(), first, kCount + 1).wait();
  if (how == "before the start") rget(member, first - 1).wait();
  if (how == "null") rget(member, GlobalPtr<int>()).wait();
  if (how == "misaligned") atomic_load(member, (first.as<char>() + 4).as<Index>()).wait();
  if (how == "free another's") member.deallocate(first);
  if (how == "too much") member.allocate<char>(Index{1} << 40);
  if (how == "throw") throw std::runtime_error("out of cheese");
  if (how == "return") return;
  if (how == "leave an operation") return void(rget(member, first, Completion::deferred));
  if (Promise<> start(member); how == "leave a callback's operation") {
    start.future().then([&] { return rget(member, first, buffer.data(), 1, Completion::deferred); });
    return start.finalize().wait();
  }
  if (how == "ignore a failure") rget(member, first, Completion::deferred).then([](Index) { EXPECT(false); });
  if (how == "wait in a callback") {
    const auto get = [&] { return rget(member, first, Completion::deferred); };
    get().then([&](Index) { get().wait(); }).wait();
  }
  if (Promise<> never(member); how == "wait for ever") never.future().wait();
  if (how == "sleep") delay_for(member.task(), 1000);
  while (how == "spin" || how == "ignore a failure") member.progress();
  barrier(member);
}
TILEYARD_TEAM_PROGRAM(misbehave, .parameters = "how");

void misuse_arrays(Flow& flow, const Array& x, std::string_view how) {
  TeamStep step{.name = "misuse", .reads = {x}};
  if (how == "write an input") step.writes = {x};
  if (how == "unnamed") step.reads = {};
  run_team(flow, step, [&](Member& member) {
    if (how == "undeclared write") GlobalArray<double>(member, x).global(0, 0);
    GlobalArray<const double>(member, x).global(how == "no such tile" ? 99 : 0, 0);
  });
}
TILEYARD_ROUTINE(misuse_arrays, .parameters = "X, how");

}  // namespace
