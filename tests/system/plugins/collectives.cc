// Every collective against a sequential computation of its result, and the ways to misuse one.
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>
#include <tileyard/team/transfer.h>
#include <tileyard/team/vector_collectives.h>

#include <numeric>

namespace {

using namespace tileyard;

// The map x -> a x + b. Composition does not commute, and 24 bytes divide no packet.
struct Map {
  std::uint64_t a, b, terms;
  bool operator==(const Map&) const = default;
};
struct Compose {
  Map operator()(const Map& f, const Map& g) const { return {f.a * g.a, f.a * g.b + f.b, f.terms + g.terms}; }
};
using Maps = std::span<Map>;
constexpr Map kUntouched{7, 7, 7};

Map element(Index member, Index i) {
  const std::uint64_t bits = (member * 1000003 + i + 1) * 0x9e3779b97f4a7c15U;
  return {bits | 1, bits >> 7, 1};
}

Map composed(int first, int end, Index i) {
  Map total = element(first, i);
  for (int member = first + 1; member < end; ++member) total = Compose{}(total, element(member, i));
  return total;
}

// One member's run through all the collectives with one block size.
class Trial {
 public:
  Trial(const Team& team, Index count, int root, bool global)
      : team(team), me(team.rank()), size(team.size()), n(count), root(root), own(global ? 0 : 2 * room()) {
    if (global) shared = team.member().allocate<Map>(2 * room());
    const Maps all = global ? team.member().view(shared) : Maps(own);
    in = all.first(room());
    out = all.last(room());
    for (int r = 0; r < size; ++r)
      next.push_back(r == size - 1 && size > 2 ? r : (r + 1) % (size > 2 ? size - 1 : size));
    reset();
  }
  Trial(const Trial&) = delete;
  void free() { team.member().deallocate(shared); }

  template <class How>
  void run(How how) {
    const auto all = [&](Maps maps) { return maps.first(n * size); };
    const auto one = [&](Maps maps) { return maps.first(n); };
    const auto at_root = [&](Maps maps) { return me == root ? maps : Maps(); };
    const auto from = [](int member, Index start = 0) {
      return [=](Index i) { return element(member, start + i); };
    };
    const auto gathered = [&](Index i) { return element(i / n, i % n); };
    const auto exchanged = [&](Index i) { return element(i / n, me * n + i % n); };
    const auto folded = [](int end) { return [=](Index i) { return composed(0, end, i); }; };
    const int previous = static_cast<int>(std::ranges::find(next, me) - next.begin());
#define TRY(call, result, want) (finish([&] { return call; }), expect(#call, result, want))
    TRY(barrier(team, how), Maps(), from(me));
    TRY(broadcast(team, one(in), root, how), one(in), from(root));
    TRY(broadcast(team, at_root(one(in)), one(out), root, how), one(out), from(root));
    TRY(scatter(team, at_root(all(in)), one(out), root, how), one(out), from(root, me * n));
    TRY(scatter_in_place(team, me == root ? all(in) : one(in), root, how), me == root ? all(in) : one(in),
        from(root, me == root ? 0 : me * n));
    TRY(gather(team, one(in), at_root(all(out)), root, how), at_root(all(out)), gathered);
    std::ranges::copy(one(in), out.begin() + me * n);
    TRY(gather_in_place(team, me == root ? all(out) : one(in), root, how), at_root(all(out)), gathered);
    TRY(allgather(team, one(in), all(out), how), all(out), gathered);
    std::ranges::copy(one(in), out.begin() + me * n);
    TRY(allgather_in_place(team, all(out), how), all(out), gathered);
    TRY(exchange(team, all(in), all(out), how), all(out), exchanged);
    TRY(exchange_in_place(team, all(in), how), all(in), exchanged);
    TRY(permute(team, in.first(n + me), out.first(n + previous), next, how), out.first(n + previous),
        from(previous));
    TRY(permute_in_place(team, one(in), next, how), one(in), from(previous));
    TRY(reduce(team, one(in), at_root(one(out)), Compose{}, root, how), at_root(one(out)), folded(size));
    TRY(reduce_in_place(team, one(in), Compose{}, root, how), at_root(one(in)), folded(size));
    TRY(allreduce(team, one(in), one(out), Compose{}, how), one(out), folded(size));
    TRY(allreduce_in_place(team, one(in), Compose{}, how), one(in), folded(size));
    TRY(prefix_reduce(team, one(in), one(out), Compose{}, how), one(out), folded(me + 1));
    TRY(prefix_reduce_in_place(team, one(in), Compose{}, how), one(in), folded(me + 1));
    TRY(exclusive_prefix_reduce(team, one(in), one(out), Compose{}, how), me > 0 ? one(out) : Maps(),
        folded(me));

    // Blocks are of unequal sizes, some empty. Displaced, they lie in reverse order with gaps.
    std::vector<Index> counts, sent, received, places;
    for (int r = 0; r < size; ++r) {
      counts.push_back(share(r, 1));
      sent.push_back(share(me, r));
      received.push_back(share(r, me));
      places.push_back(place(r));
    }
    const auto displaced = [&](const std::vector<Index>& sizes, Index start) {
      return [&, start](Index i) {
        const int r = size - 1 - static_cast<int>(i / (n + 1));
        return i % (n + 1) < sizes[r] ? element(r, start + i % (n + 1)) : kUntouched;
      };
    };
    const Maps spaced = out.first((n + 1) * size);
    TRY(scatter_v(team, at_root(in), {counts, places}, out.first(counts[me]), root, how),
        out.first(counts[me]), from(root, place(me)));
    TRY(gather_v(team, in.first(counts[me]), at_root(out), {counts, places}, root, how), at_root(spaced),
        displaced(counts, 0));
    TRY(allgather_v(team, in.first(counts[me]), out, {counts, places}, how), spaced, displaced(counts, 0));
    TRY(exchange_v(team, in, {sent, places}, out, {received, places}, how), spaced,
        displaced(received, place(me)));
    const std::vector<Map> merged = side_by_side(received, place(me));
    std::vector<Index> told(size);
    TRY(exchange_merge(team, in, {sent, places}, out, told, how), out.first(merged.size()),
        [&](Index i) { return merged[i]; });
    require(told == received, "the counts of exchange_merge");
    std::vector<Chunk> chunks;
    for (int r = 0; r < size; ++r) {
      for (int s = 0; s < size; ++s) {
        const Index half = share(r, s) / 2;
        chunks.push_back({r, place(s) + half, s, place(r) + half, share(r, s) - half});
        chunks.push_back({r, place(s), s, place(r), half});
      }
    }
    TRY(vector_copy(team, in, out, chunks, how), spaced, displaced(received, place(me)));
#undef TRY
    require(exchange_merge(team, in, {sent, places}).elements == merged, "exchange_merge");
    const std::vector<Map> sequence = side_by_side(counts, 0);
    require(allgather_merge(team, in.first(counts[me])).elements == sequence, "allgather_merge");
    require(gather_merge(team, in.first(counts[me]), root).elements ==
                (me == root ? sequence : std::vector<Map>()),
            "gather_merge");
    std::vector<Map> scan(sequence.size());
    std::partial_sum(sequence.begin(), sequence.end(), scan.begin(), Compose{});
    const std::optional<Map> total = scan.empty() ? std::nullopt : std::optional(scan.back());
    require(allreduce_v(team, in.first(counts[me]), Compose{}) == total, "allreduce_v");
    require(reduce_v(team, in.first(counts[me]), Compose{}, root) == (me == root ? total : std::nullopt),
            "reduce_v");
    prefix_reduce_v(team, in.first(counts[me]), Compose{});
    const Index before = std::accumulate(counts.begin(), counts.begin() + me, Index{0});
    expect("prefix_reduce_v", in.first(counts[me]), [&](Index i) { return scan[before + i]; });
  }

  Index checks = 0;

 private:
  Index room() const { return (n + 1) * size + size; }
  Index share(int from, int to) const { return n * ((from + 2 * to + root) % 3) / 2; }
  Index place(int member) const { return (size - 1 - member) * (n + 1); }
  std::vector<Map> side_by_side(const std::vector<Index>& counts, Index start) const {
    std::vector<Map> all;
    for (int r = 0; r < size; ++r)
      for (Index i = 0; i < counts[r]; ++i) all.push_back(element(r, start + i));
    return all;
  }

  void reset() {
    for (Index i = 0; i < room(); ++i) in[i] = element(me, i), out[i] = kUntouched;
  }
  template <class F>
  static void finish(const F& call) {
    if constexpr (std::is_void_v<decltype(call())>)
      call();
    else
      call().wait();
  }
  void require(bool right, const char* what) {
    if (!right)
      throw Error(Reason::failed, concat(what, " is wrong on member ", me, " of ", size, ", count ", n));
    ++checks;
  }
  // Also that nothing else in either buffer has changed.
  [[gnu::noinline]] void expect(const char* what, Maps result, const std::function<Map(Index)>& want) {
    bool right = true;
    for (Index i = 0; i < std::ssize(result); ++i) right = right && result[i] == want(i);
    for (Index i = result.data() == in.data() ? std::ssize(result) : 0; i < room(); ++i)
      right = right && in[i] == element(me, i);
    for (Index i = n * size + size; i < room(); ++i) right = right && out[i] == kUntouched;
    require(right, what);
    reset();
  }

  const Team team;
  const int me, size;
  const Index n;
  const int root;
  std::vector<Map> own;
  GlobalPtr<Map> shared;
  Maps in, out;
  std::vector<int> next;  // a cycle, and in a larger team one member that stays
};

// `shuffle` reorders the members, and `teams` splits them. The result is the number of checks on a member.
Index try_collectives(Member& member, Index count, Index root, bool global, bool blocking, bool synchronised,
                      Index shuffle, Index teams) {
  const Index key = shuffle == 0 ? 0 : static_cast<Index>(element(shuffle, member.rank()).b % 1000);
  const Team team = shuffle == 0 && teams == 1 ? Team(member) : split(member, member.rank() % teams, key);
  Trial trial(team, count, static_cast<int>(root % team.size()), global);
  const Sync sync = synchronised ? Sync::all : Sync::none;
  blocking ? trial.run(Blocking{sync, sync}) : trial.run(Async{sync, sync});
  trial.free();
  return trial.checks;
}
TILEYARD_TEAM_PROGRAM(
    try_collectives,
    .parameters = "count, root=0, global=false, blocking=true, synchronised=false, shuffle=0, teams=1");

void require(bool right, const char* what) {
  if (!right) throw Error(Reason::failed, concat(what, " is wrong"));
}

// Column r of `sums` becomes member r's copy of the sum of all columns.
void sum_columns(Member& member, const GlobalArray<double>& sums) {
  std::vector<double> column(sums.rows());
  rget(member, sums.element(0, member.rank()), column.data(), sums.rows()).wait();
  allreduce_in_place(member, column, std::plus<>{});
  rput(member, column.data(), sums.element(0, member.rank()), sums.rows()).wait();
}
TILEYARD_TEAM_PROGRAM(sum_columns, .parameters = "Sums");

// Gives the hosts' sizes, one digit for each member.
Index try_teams(Member& member) {
  const int me = member.rank(), size = member.size();
  const Team reversed = split(member, 5, -me);
  require(reversed.rank() == size - 1 - me && reversed.step_rank(0) == size - 1, "the order of keys");
  const Team halves = split(reversed, reversed.rank() % 2);
  require(halves.rank() == reversed.rank() / 2 && halves.rank_of(me) == halves.rank(), "a split of a split");
  require(size == 1 || halves.rank_of(me == 0 ? 1 : me - 1) == -1, "the rank of an outsider");
  require(broadcast(reversed, me, 0) == size - 1 && allreduce(member, me, Maximum{}) == size - 1 &&
              allreduce(member, me + 0.5, Minimum{}) == 0.5 &&
              prefix_reduce(member, 1, std::plus<>{}) == me + 1 &&
              exclusive_prefix_reduce(member, 2, std::plus<>{}, -1) == (me == 0 ? -1 : 2 * me),
          "a collective of single values");

  // Many at once on two teams, which neighbours begin in opposite orders.
  std::vector<Index> values(600, me);
  Promise<> all(member);
  for (int i = 0; i < 600; ++i) {
    const int slot = me % 2 == 0 ? i : (i + 300) % 600;
    const std::span<Index> value(&values[slot], 1);
    all.add(slot < 300 ? broadcast(member, value, 0, Async{})
                       : allreduce_in_place(reversed, value, std::plus<>{}, Async{}));
  }
  all.finalize().wait();
  for (int i = 0; i < 600; ++i)
    require(values[i] == (i < 300 ? 0 : size * (size - 1) / 2), "one of many collectives");

  // The last member stores before it enters, and the root reads after it leaves.
  const GlobalPtr<int> flag = broadcast(member, member.allocate<int>(1, 0), 0);
  for (const int round : {1, 2}) {
    if (me == size - 1) rput(member, round, flag).wait();
    int value[] = {me};
    broadcast(member, value, 0, round == 1 ? Blocking{.entry = Sync::all} : Blocking{.exit = Sync::all});
    require(me != 0 || *member.local(flag) == round, "a synchronisation mode");
    barrier(member);
  }

  const Team host = by_host(member);
  for (const auto& theirs : allgather(host, member.allocate<int>(1)))
    require(member.is_local(theirs), "by_host");
  Index digits = 0;
  for (const int count : allgather(member, host.size())) digits = 10 * digits + count;
  return digits;
}
TILEYARD_TEAM_PROGRAM(try_teams);

// Gives the bytes of the budget that are missing after many teams have come and gone.
Index try_full_budget(Member& member) {
  const auto take_all = [&] {
    std::vector<GlobalPtr<char>> taken;
    for (Index bytes = Index{1} << 24; bytes >= 1 << 16; bytes /= 2)
      while (const GlobalPtr<char> block = member.try_allocate<char>(bytes)) taken.push_back(block);
    return taken;
  };
  const auto give_back = [&](const std::vector<GlobalPtr<char>>& taken) {
    Index bytes = 0;
    for (const GlobalPtr<char>& block : taken) bytes += block.size(), member.deallocate(block);
    return bytes;
  };
  const auto taken = take_all();
  Trial(member, 12000, 0, false).run(Blocking{});
  const Index before = give_back(taken);
  for (int round = 0; round < 20; ++round) {
    const Team team = split(member, 0);
    barrier(team);
    dissolve(team);
  }
  return before - give_back(take_all());
}
TILEYARD_TEAM_PROGRAM(try_full_budget);

// The last member is the odd one out.
void misuse(Member& member, std::string_view how) {
  const int size = member.size();
  const bool odd = member.rank() == size - 1;
  std::vector<Index> a(size), b(size), ones(size, 1);
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  if (how == "kinds") odd ? barrier(member) : allreduce(member, a, b, std::plus<>{});
  if (how == "counts") a.resize(odd ? 5 : 4), broadcast(member, a, 0);
  if (how == "large_counts") a.resize(odd ? 400000 : 4), allreduce_in_place(member, a, std::plus<>{});
  if (how == "all_send") broadcast(member, a, member.rank());
  if (how == "all_wait") broadcast(member, a, (member.rank() + 1) % size);
  if (how == "operators") odd ? allreduce(member, a, b, Maximum{}) : allreduce(member, a, b, std::plus<>{});
  if (how == "modes") allgather_in_place(member, a, Blocking{.exit = odd ? Sync::all : Sync::mine});
  if (how == "vector_counts") {
    std::vector<Index> expected = ones;
    expected[0] = odd ? 0 : 1;
    exchange_v(member, a, {ones}, b, {expected});
  }
  if (how == "destinations") {
    if (odd) std::swap(ranks[0], ranks[1]);
    permute(member, a, b, ranks);
  }
  if (how == "returns" && !odd) barrier(member);
  if (how == "returns_unheard" && !odd) broadcast(member, a, 0);
  if (how == "throws") odd ? throw std::runtime_error("the odd one gives up") : barrier(member);
  if (how == "operator_throws")
    allreduce(member, a, b, [](Index, Index) -> Index { throw std::runtime_error("no such sum"); });
  if (how == "other_teams") {
    const Team twin = split(member, 0);
    barrier(odd ? twin : Team(member));
    barrier(odd ? Team(member) : twin);
  }
  if (how == "forgets" && odd) const Future<> forgotten = barrier(member, Async{});
  if (how == "in_callback")
    rget(member, member.allocate<int>(1, 0), Completion::deferred).then([&](int) { barrier(member); }).wait();
  if (how == "root") broadcast(member, a, size);
  if (how == "short_output") allgather(member, a, b);
  if (how == "overlap") exchange(member, a, a);
  if (how == "indivisible") a.push_back(0), exchange_in_place(member, a);
  if (how == "outside") ones.back() = 2, exchange_v(member, a, {ones}, b, {ones});
  if (how == "negative") ones.back() = -1, exchange_v(member, a, {ones}, b, {ones});
  if (how == "same_place") allgather_v(member, std::span(a).first(1), b, {ones, a});
  if (how == "no_permutation") ranks[0] = 1, permute(member, a, b, ranks);
  if (how == "no_room") exchange_merge(member, a, {ones}, std::span(b).first(1), ones);
  if (how == "chunk") vector_copy(member, a, b, std::vector<Chunk>{{0, 1, 1, 0, size}});
  if (how == "dissolved") {
    const Team team = split(member, 0);
    dissolve(team);
    barrier(team);
  }
  if (how == "for_ever") {
    a.resize(100000 * size);
    while (true) exchange_in_place(member, a), broadcast(member, a, 0);
  }
}
TILEYARD_TEAM_PROGRAM(misuse, .parameters = "how");

}  // namespace
