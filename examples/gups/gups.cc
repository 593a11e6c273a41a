// Random updates of a table in global memory, by remote atomics. Exclusive or commutes, so the result is
// exact.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/gups/gups.cc -o gups.so
#include <tileyard/team/atomic.h>
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>

using namespace tileyard;

Index random_updates(Member& member, Index entries, Index updates) {
  if (entries < 1) throw invalid_input("entries must be positive, but it is ", entries);
  // Entry e lies on member e % size.
  const GlobalPtr<std::uint64_t> own = member.allocate<std::uint64_t>(entries / member.size() + 1, 0);
  const std::vector<GlobalPtr<std::uint64_t>> parts = allgather(member, own);

  // An update on this host is done at once, and costs the promise nothing.
  Promise<> all(member);
  for (Index k = member.rank(); k < updates; k += member.size()) {
    const std::uint64_t value = (k + 1) * 0x9e3779b97f4a7c15U >> 20;
    const auto entry = static_cast<Index>(value % entries);
    all.add(
        atomic_update(member, Atomic::bit_xor, parts[entry % member.size()] + entry / member.size(), value));
  }
  all.finalize().wait();
  barrier(member);

  std::uint64_t checksum = 0;
  Index entry = member.rank();
  for (const std::uint64_t value : member.view(own)) {
    checksum += value * (entry + 1);
    entry += member.size();
  }
  return static_cast<Index>(allreduce(member, checksum, std::plus<>{}) >> 1);
}
TILEYARD_TEAM_PROGRAM(random_updates, .parameters = "entries, updates",
                      .summary = "Updates a table at random places, and gives a checksum of it.");
