// Which agents have been unable to reach which, and so who must go.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/strand/strand.h"

namespace tileyard {

// One report does not show which end is at fault. A new epoch does, since each agent then greets many others.
// Agents are named by their identities. Owned by the strand.
class BrokenLinks {
 public:
  struct Report {
    std::string from;
    std::string to;
    std::string story;  // who could not reach whom, and how that showed
    Seconds time{0};
  };
  struct Verdict {
    std::optional<std::string> culprit;  // none if a new epoch is to be tried first
    std::string story;
  };

  void add(Report report) { pending_.push_back(std::move(report)); }
  // The epoch has ended for another reason, which explains the reports.
  void drop_pending() { pending_.clear(); }
  // Both need a pending report. With `conclusive` there is always a culprit.
  Verdict judge(const std::set<std::string>& members, bool conclusive);
  const std::string& first_story() const { return pending_.front().story; }

 private:
  std::vector<Report> pending_;  // of this epoch, which ends a moment after the first
  std::deque<Report> judged_;    // the recent ones, oldest first
};

}  // namespace tileyard
