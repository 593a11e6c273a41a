// Times one-sided operations and collectives on two members. peers/mpi_communication.c does the same with
// MPI.
#include <sys/mman.h>
#include <tileyard/team/atomic.h>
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
  // The fences keep the compiler from merging the operations.
  const double put = time_of(member, small, [&](Index i) {
    rput(member, static_cast<double>(i), target).wait();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  });
  const double get = time_of(member, small, [&](Index /*i*/) {
    sum += rget(member, target).wait();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  });
  require(sum == 4.0 * static_cast<double>(small) * static_cast<double>(repeats - 1));
  const double large = time_of(member, origin ? std::min<Index>(repeats, 100) : 0,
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

// Random updates of both members' tables on one host: by a get and a put, and then by an atomic operation,
// each with raw pointers, eager futures and deferred futures. A member keeps to every other cache line, so
// that no update is lost. Each update is made an even number of times, and so all of them must leave zeros.
void time_gups(Member& member, const GlobalArray<double>& times, Index log2_entries) {
  using Word = std::uint64_t;
  const Index part = Index{1} << (log2_entries - 1);
  const std::vector<GlobalPtr<Word>> parts = allgather(member, member.allocate<Word>(part, 0));
  const std::vector<Word*> raw = {member.local(parts[0]), member.local(parts[1])};
  const Word own_lines = Word{8} * member.rank();
  const auto timed = [&](const auto& update) {
    const double microseconds = time_of(member, 1, [&](Index /*i*/) {
      Word value = member.rank() + 1;
      for (Index k = 0; k < part; ++k) {
        value = value * 6364136223846793005U + 1442695040888963407U;
        update(value >> 63, static_cast<Index>((value >> 24 & (part - 1) & ~Word{8}) | own_lines), value);
      }
    });
    require(std::ranges::count(member.view(parts[member.rank()]), 0) == part);
    return 1e3 * microseconds / static_cast<double>(part);
  };
  const auto copying = [&]<Completion kHow>() {
    return timed([&](Word owner, Index at, Word value) {
      const GlobalPtr<Word> place = parts[owner] + at;
      rput(member, rget(member, place, kHow).wait() ^ value, place, kHow).wait();
    });
  };
  const auto atomic = [&]<Completion kHow>() {
    return timed([&](Word owner, Index at, Word value) {
      atomic_update(member, Atomic::bit_xor, parts[owner] + at, value, kHow).wait();
    });
  };
  report(member, times,
         {timed([&](Word owner, Index at, Word value) { raw[owner][at] ^= value; }),
          copying.operator()<Completion::eager>(), copying.operator()<Completion::deferred>(),
          timed([&](Word owner, Index at, Word value) { std::atomic_ref(raw[owner][at]).fetch_xor(value); }),
          atomic.operator()<Completion::eager>(), atomic.operator()<Completion::deferred>()});
}
TILEYARD_TEAM_PROGRAM(time_gups, .parameters = "Times, log2_entries");

}  // namespace
