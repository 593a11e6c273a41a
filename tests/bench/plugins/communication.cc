// Times one-sided operations and collectives on two members. peers/mpi_communication.c does the same with
// MPI.
#include <sys/mman.h>
#include <tileyard/team/atomic.h>
#include <tileyard/team/prefetch.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>
#include <tileyard/team/transfer.h>

#include <chrono>
#include <cstdlib>

namespace {

using namespace tileyard;

constexpr Index kLargest = Index{1} << 20;  // doubles in 8 MiB
constexpr Index kPut = Index{1} << 18;

// Private memory, on huge pages as the peer's is.
struct Doubles {
  explicit Doubles(Index count)
      : data(static_cast<double*>(std::aligned_alloc(2 << 20, count * 8)), std::free) {
    if (!data) throw std::bad_alloc();
    madvise(data.get(), count * 8, MADV_HUGEPAGE);
    std::fill_n(data.get(), count, 0);
  }
  std::span<double> first(Index count) const { return {data.get(), static_cast<std::size_t>(count)}; }
  std::unique_ptr<double, void (*)(void*)> data;
};

void require(bool right) {
  if (!right) throw Error(Reason::failed, "a wrong result");
}

// Microseconds for one call of body(i): the median of three rounds, after one that warms up.
template <class Body>
double time_of(Member& member, Index repeats, const Body& body) {
  std::array<double, 4> rounds{};
  for (double& round : rounds) {
    barrier(member);
    const auto start = std::chrono::steady_clock::now();
    for (Index i = 0; i < repeats; ++i) body(i);
    barrier(member);
    round = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(rounds.begin() + 1, rounds.end());
  return rounds[2] / static_cast<double>(repeats);
}

void report(Member& member, const GlobalArray<double>& times, const std::vector<double>& figures) {
  if (member.rank() == 0) rput(member, figures.data(), times.element(0), std::ssize(figures)).wait();
}

// An 8-byte put, an 8-byte get and a 2 MiB put, each to completion, while the target waits in a barrier.
void time_one_sided(Member& member, const GlobalArray<double>& times, Index repeats) {
  const GlobalPtr<double> own = member.allocate<double>(kPut, 0);
  const GlobalPtr<double> target = broadcast(member, own, 1);
  const Doubles source(kPut);
  std::ranges::fill(source.first(kPut), 3);
  const bool origin = member.rank() == 0;
  const Index small = origin ? repeats : 0;
  double sum = 0;
  // On one host these are a plain store and a plain load, which the processor would overlap with the next.
  // MPI's flush is a full barrier there, so each operation here ends with one too.
  const double put = time_of(member, small, [&](Index i) {
    rput(member, static_cast<double>(i), target).wait();
    std::atomic_thread_fence(std::memory_order_seq_cst);
  });
  const double get = time_of(member, small, [&](Index /*i*/) {
    sum += rget(member, target).wait();
    std::atomic_thread_fence(std::memory_order_seq_cst);
  });
  require(sum == 4.0 * static_cast<double>(small) * static_cast<double>(repeats - 1));
  const double large = time_of(member, std::min<Index>((small + 9) / 10, 500),
                               [&](Index /*i*/) { rput(member, source.data.get(), target, kPut).wait(); });
  require(origin || std::ranges::count(member.view(own), 3) == kPut);
  report(member, times, {put, get, large});
}
TILEYARD_TEAM_PROGRAM(time_one_sided, .parameters = "Times, repeats");

// Broadcast, allreduce and exchange at each power of 4 from 8 B to 8 MiB. The root of the broadcast
// alternates.
void time_collectives(Member& member, const GlobalArray<double>& times, Index most_repeats) {
  const Doubles in(2 * kLargest), out(2 * kLargest);
  std::vector<double> figures;
  for (Index n = 1; n <= kLargest; n *= 4) {
    const Index repeats = std::min(8 * kLargest / n, most_repeats);
    std::ranges::fill(in.first(2 * n), member.rank() + 1);
    std::ranges::fill(out.first(n), member.rank() + 5);
    figures.push_back(
        time_of(member, repeats, [&](Index i) { broadcast(member, out.first(n), static_cast<int>(i % 2)); }));
    require(std::ranges::count(out.first(n), 5) == n);
    figures.push_back(time_of(
        member, repeats, [&](Index /*i*/) { allreduce(member, in.first(n), out.first(n), std::plus<>{}); }));
    require(std::ranges::count(out.first(n), 3) == n);
    figures.push_back(
        time_of(member, repeats, [&](Index /*i*/) { exchange(member, in.first(2 * n), out.first(2 * n)); }));
    require(std::ranges::count(out.first(n), 1) == n && std::ranges::count(out.first(2 * n), 2) == n);
  }
  report(member, times, figures);
}
TILEYARD_TEAM_PROGRAM(time_collectives, .parameters = "Times, repeats");

using Word = std::uint64_t;

constexpr int kLookAhead = 32;

// Calls update(owner, place, value) `count` times, each kLookAhead updates after announce(owner, place). Each
// kind of update gets a function of its own, so that none has to share registers with the code round it.
template <class Announce, class Update>
[[gnu::noinline, gnu::flatten]] void update_at_random(Index count, Index part, int rank, Announce announce,
                                                      Update update) {
  const Word places = (part - 1) & ~Word{8}, own_lines = Word{8} * rank;
  const auto after = [](Word value) { return value * 6364136223846793005U + 1442695040888963407U; };
  const auto place = [=](Word value) { return static_cast<Index>((value >> 24 & places) | own_lines); };
  Word value = rank + 1, ahead = value;
  for (int k = 0; k < kLookAhead; ++k) ahead = after(ahead);
  for (; count > 0; --count) {
    value = after(value), ahead = after(ahead);
    announce(ahead >> 63, place(ahead));
    update(value >> 63, place(value), value);
  }
}

// Random updates of both members' tables on one host: by a get and a put, and then by an atomic operation.
// Each goes by raw pointers, eager futures and deferred futures, and by the first two with prefetching. A
// member keeps to every other cache line, so that no update is lost. Each update is made an even number of
// times, and so all of them must leave zeros.
void time_gups(Member& member, const GlobalArray<double>& times, Index log2_entries) {
  const Index part = Index{1} << (log2_entries - 1);
  const std::vector<GlobalPtr<Word>> all = allgather(member, member.allocate<Word>(part, 0));
  const std::array<Word*, 2> views = {member.local(all[0]), member.local(all[1])};
  const GlobalPtr<Word>* const parts = all.data();
  Word* const* const raw = views.data();
  std::vector<double> figures;
  const auto timed = [&](Index count, const auto& announce, const auto& update) {
    const double microseconds = time_of(
        member, 1, [&](Index /*i*/) { update_at_random(count, part, member.rank(), announce, update); });
    require(std::ranges::count(member.view(parts[member.rank()]), 0) == part);
    figures.push_back(1e3 * microseconds / static_cast<double>(count));
  };
  const auto compare = [&](const auto& by_pointer, const auto& by_future) {
    const auto nothing = [](Word /*owner*/, Index /*at*/) {};
    const auto completing = [&]<Completion kHow>() {
      return [&member, parts, by_future](Word owner, Index at, Word value) {
        by_future(member, parts[owner] + at, value, std::integral_constant<Completion, kHow>());
      };
    };
    const auto directly = [=](Word owner, Index at, Word value) { by_pointer(raw[owner][at], value); };
    const auto eagerly = completing.template operator()<Completion::eager>();
    timed(part / 2, nothing, directly);
    timed(part / 2, nothing, eagerly);
    timed(part / 16, nothing, completing.template operator()<Completion::deferred>());
    timed(part / 2, [raw](Word owner, Index at) { __builtin_prefetch(raw[owner] + at, 1); }, directly);
    timed(part / 2, [&member, parts](Word owner, Index at) { prefetch(member, parts[owner] + at); }, eagerly);
  };
  compare([](Word& word, Word value) { word ^= value; },
          [](Member& own, const GlobalPtr<Word>& place, Word value, auto how) {
            rput(own, rget(own, place, how).wait() ^ value, place, how).wait();
          });
  compare([](Word& word, Word value) { std::atomic_ref(word).fetch_xor(value); },
          [](Member& own, const GlobalPtr<Word>& place, Word value, auto how) {
            atomic_update(own, Atomic::bit_xor, place, value, how).wait();
          });
  report(member, times, figures);
}
TILEYARD_TEAM_PROGRAM(time_gups, .parameters = "Times, log2_entries");

}  // namespace
