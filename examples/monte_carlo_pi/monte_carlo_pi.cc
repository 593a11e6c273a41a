// Pi from random points in a square. Each of several teams makes an estimate of its own, side by side.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/monte_carlo_pi/*.cc -o monte_carlo_pi.so
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>

using namespace tileyard;

// A point depends on its number alone, so the result does not depend on who tries it.
static bool lies_in_circle(std::uint64_t trial) {
  std::uint64_t bits = (trial + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
  bits ^= bits >> 32;
  const std::uint64_t x = bits >> 33, y = bits & 0x7fffffffU;
  return x * x + y * y < std::uint64_t{1} << 62;
}

static Index count_hits(const Team& team, Index first, Index end) {
  Index hits = 0;
  for (Index trial = first + team.rank(); trial < end; trial += team.size())
    hits += lies_in_circle(trial) ? 1 : 0;
  return allreduce(team, hits, std::plus<>{});
}

double monte_carlo_pi(Member& member, Index trials, Index teams) {
  if (trials < 1 || teams < 1) throw invalid_input("trials and teams must be positive");
  teams = std::min<Index>(teams, member.size());
  const Index colour = member.rank() % teams;
  const Team team = split(member, colour);
  const Index hits = count_hits(team, trials * colour / teams, trials * (colour + 1) / teams);

  // The teams' first members pool the estimates. Member 0 is one of them.
  const Team firsts = split(member, team.rank() == 0 ? 0 : 1);
  if (team.rank() != 0) return 0;
  return 4.0 * static_cast<double>(allreduce(firsts, hits, std::plus<>{})) / static_cast<double>(trials);
}
TILEYARD_TEAM_PROGRAM(monte_carlo_pi, .parameters = "trials, teams=2", .summary = "Estimates pi.");
