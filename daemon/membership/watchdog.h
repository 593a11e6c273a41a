#pragma once

#include "daemon/membership/broken_links.h"
#include "daemon/membership/member.h"
#include "daemon/membership/roster.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"

namespace tileyard {

// Notices the members that fail without closing their connections: those that fall silent, and those that
// their peers cannot reach. Owned by the strand.
class Watchdog {
 public:
  using OnSilent = std::function<void(Member&, const std::string& how)>;

  // `on_reports` runs when the reports of broken links have been collected, and must end the epoch.
  Watchdog(Strand& strand, const Roster& roster, OnSilent on_silent, std::function<void()> on_reports)
      : strand_(strand),
        roster_(roster),
        on_silent_(std::move(on_silent)),
        on_reports_(std::move(on_reports)) {}

  // From now on, a member may be silent for this long.
  void allow_silence(Seconds limit);
  // The first report of an epoch starts a `wait` for others.
  void report_broken_link(const Member& from, const Member& to, std::string story, Seconds wait);
  bool has_reports() const { return static_cast<bool>(reports_alarm_); }
  // Both need a report. With `conclusive` there is always a culprit.
  BrokenLinks::Verdict judge(bool conclusive);
  const std::string& first_story() const { return broken_links_.first_story(); }
  // The epoch is over.
  void stop();

 private:
  Strand& strand_;
  const Roster& roster_;
  OnSilent on_silent_;
  std::function<void()> on_reports_;
  BrokenLinks broken_links_;
  Handle silence_alarm_;
  Handle reports_alarm_;
};

}  // namespace tileyard
