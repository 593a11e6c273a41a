#include "daemon/membership/broken_links.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tileyard {
namespace {

constexpr Seconds kRemembered{600};
constexpr std::size_t kMaxRemembered = 4096;

}  // namespace

BrokenLinks::Verdict BrokenLinks::judge(const std::set<std::string>& members, bool conclusive) {
  const std::vector<Report> reports = std::exchange(pending_, {});
  while (!judged_.empty() &&
         (judged_.size() > kMaxRemembered || judged_.front().time + kRemembered < reports.front().time)) {
    judged_.pop_front();
  }
  std::map<std::string, std::set<std::string>> cut_from;
  const auto note = [&](const Report& report) {
    cut_from[report.from].insert(report.to);
    cut_from[report.to].insert(report.from);
  };
  for (const Report& report : judged_) note(report);
  for (const Report& report : reports) conclusive = conclusive || cut_from[report.from].contains(report.to);
  for (const Report& report : reports) note(report);
  judged_.insert(judged_.end(), reports.begin(), reports.end());

  // The most broken links to members, then to anyone, and then the one that was accused first.
  std::pair<std::ptrdiff_t, std::size_t> worst;
  Verdict verdict;
  for (const Report& report : reports) {
    for (const std::string* agent : {&report.to, &report.from}) {
      const std::set<std::string>& peers = cut_from[*agent];
      const std::pair count(
          std::ranges::count_if(peers, [&](const auto& peer) { return members.contains(peer); }),
          peers.size());
      if (count <= worst) continue;
      worst = count;
      verdict = {*agent, report.story};
    }
  }
  if (!conclusive && worst.first < 2) verdict.culprit.reset();
  return verdict;
}

}  // namespace tileyard
