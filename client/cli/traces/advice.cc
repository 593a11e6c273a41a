#include "client/cli/traces/advice.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "client/cli/terminal/console.h"

namespace tileyard {
namespace {

// A smaller share of the time is not worth a word.
constexpr double kNotable = 0.1;
// With fewer for each core, some core will stand idle whatever the graph looks like.
constexpr std::int64_t kEnoughTasksPerCore = 8;
// Shorter tasks cost the runtime about as much as their kernels, if there are this many for each core.
constexpr double kShortTaskSeconds = 50e-6;
constexpr std::int64_t kManyTasksPerCore = 100;

// By the share of the time that is at stake.
using Findings = std::multimap<double, Advice, std::greater<>>;

void mention(Findings& findings, double share, Advice advice) {
  if (share >= kNotable) findings.emplace(share, std::move(advice));
}

// Returns whether the tiles are too small.
bool judge_tiles(const JobProfile& profile, Findings& findings) {
  const JobProfile::Shares& shares = profile.shares;
  const double each = shares.kernels * profile.seconds * profile.cores / profile.tasks;
  const bool overhead = shares.overhead >= kNotable;
  if (!overhead && (each >= kShortTaskSeconds || profile.tasks < kManyTasksPerCore * profile.cores))
    return false;
  const double lost = shares.overhead + shares.data + shares.idle;
  mention(findings, lost,
          {"small_tiles",
           absl::StrFormat("Tiles are too small: %s of the time is %s.",
                           percent_text(overhead ? shares.overhead : lost),
                           overhead ? "overhead" : "overhead and waiting"),
           absl::StrFormat("A task takes %s on average. Raise --tile until it takes about a millisecond.",
                           brief_time_text(each))});
  return true;
}

// With `small_tiles`, it does not advise smaller ones.
void explain_idleness(const JobProfile& profile, bool small_tiles, Findings& findings) {
  const double idle = profile.shares.idle;
  if (!small_tiles && profile.tasks < kEnoughTasksPerCore * profile.cores) {
    return mention(
        findings, idle,
        {"few_tasks",
         absl::StrFormat("Too few tasks: %s for %s, which are idle %s of the time.",
                         counted(profile.tasks, "task"), counted(profile.cores, "core"), percent_text(idle)),
         "Use a smaller --tile, or fewer agents."});
  }
  const auto [least, most] = std::ranges::minmax_element(profile.busy);
  const double mean = std::reduce(profile.busy.begin(), profile.busy.end()) / std::ssize(profile.busy);
  const double uneven = std::min(idle, *most - mean);
  mention(findings, uneven,
          {"imbalance",
           absl::StrFormat("The work is uneven: agent %d is busy %s of the time, and agent %d %s.",
                           most - profile.busy.begin(), percent_text(*most), least - profile.busy.begin(),
                           percent_text(*least)),
           absl::StrFormat("A task runs where the tile that it writes lives, so try another distribution%s.",
                           small_tiles ? "" : ", or a smaller --tile")});
  if (small_tiles) return;
  mention(findings, idle - (uneven >= kNotable ? uneven : 0),
          {"dependencies",
           absl::StrFormat("Too little can run at once: cores have no task ready %s of the time.",
                           percent_text(idle)),
           "A smaller --tile shortens chains of dependent tasks, and fewer agents may be as fast. "
           "Time that cores gave to other jobs or programs counts here too."});
}

}  // namespace

std::vector<Advice> advise(const JobProfile& profile, const std::string& paging) {
  if (profile.tasks == 0) return {{"no_tasks", "The job ran no tasks.", "There is nothing to tune."}};
  const JobProfile::Shares& shares = profile.shares;
  Findings findings;
  const bool small_tiles = judge_tiles(profile, findings);
  if (paging.empty()) {
    explain_idleness(profile, small_tiles, findings);
    mention(findings, shares.data,
            {"waiting_for_data",
             absl::StrFormat("Cores wait for data %s of the time.", percent_text(shares.data)),
             "A larger --tile does more work for each byte moved. 'tileyard status' shows whether the agents "
             "use the fastest network."});
  } else {
    const double waiting = shares.data + shares.idle;
    findings.emplace(
        waiting,
        Advice{"paging",
               absl::StrFormat("The job paged: %s. Cores wait for tiles or tasks %s of the time.", paging,
                               percent_text(waiting)),
               waiting < kNotable ? "More memory would gain little."
                                  : "Give the agents more --memory, or a faster disk with --scratch."});
  }
  mention(findings, shares.start_and_end,
          {"start_and_end",
           absl::StrFormat("%s of the time passes before the first task or after the last.",
                           percent_text(shares.start_and_end)),
           "Put more work into one job, and keep arrays in the cluster between jobs."});
  mention(findings, profile.delayed,
          {"slow_tasks",
           absl::StrFormat("Equal tasks take unequal time, which costs %s of the time.",
                           percent_text(profile.delayed)),
           "Check whether other programs use the agents' cores, or the host is swapping."});

  std::vector<Advice> advice;
  for (auto& [share, finding] : findings) advice.push_back(std::move(finding));
  if (!advice.empty()) return advice;
  return {{"none",
           absl::StrFormat("Nothing stands out: the cores are in kernels %s of the time.",
                           percent_text(shares.kernels)),
           "More speed has to come from faster kernels or from more cores."}};
}

}  // namespace tileyard
