// A team program with each kind of operation that crosses the fabric. It checks itself.
#include <sys/mman.h>
#include <tileyard/team/atomic.h>
#include <tileyard/team/collectives.h>
#include <tileyard/team/program.h>
#include <tileyard/team/transfer.h>

#include <numeric>

using namespace tileyard;

#define EXPECT(condition) ((condition) ? void() : throw std::logic_error("not so: " #condition))

namespace {

constexpr Index kCount = 50'000;  // enough to go by RMA

// On pages that cannot be written, as constant data and read-only files are.
std::span<const Index> constant_numbers(Index first) {
  void* pages = mmap(nullptr, kCount * sizeof(Index), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span numbers(static_cast<Index*>(pages), kCount);
  std::iota(numbers.begin(), numbers.end(), first);
  mprotect(pages, numbers.size_bytes(), PROT_READ);
  return numbers;
}

// Gives the sum of the tickets that the members drew.
Index over_rdma(Member& member) {
  const int next = (member.rank() + 1) % member.size();
  const int previous = (member.rank() + member.size() - 1) % member.size();
  const std::span<const Index> numbers = constant_numbers(member.rank());
  const auto all = allgather(member, member.allocate<Index>(kCount + 1, 0));
  const Index* own = member.local(all[member.rank()]);
  std::vector<Index> got(kCount);

  rput(member, numbers.data(), all[next], kCount).wait();
  barrier(member);
  for (Index k = 0; k < kCount; ++k) EXPECT(own[k] == previous + k);
  rget(member, all[next], got.data(), kCount).wait();
  EXPECT(std::ranges::equal(got, numbers));

  broadcast(member, numbers, got, 1);
  for (Index k = 0; k < kCount; ++k) EXPECT(got[k] == 1 + k);

  Index drawn = 0;
  for (int k = 0; k < 10; ++k) drawn += atomic_fetch(member, Atomic::add, all[0] + kCount, 1).wait();
  const std::vector<Index> sums = allgather(member, drawn);
  munmap(const_cast<Index*>(numbers.data()), numbers.size_bytes());
  return std::accumulate(sums.begin(), sums.end(), Index{0});
}
TILEYARD_TEAM_PROGRAM(over_rdma, .memory = 1 << 20);

}  // namespace
