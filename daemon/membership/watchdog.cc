#include "daemon/membership/watchdog.h"

namespace tileyard {
namespace {

constexpr Seconds kSilenceCheck{0.25};

}  // namespace

void Watchdog::allow_silence(Seconds limit) {
  silence_alarm_ = strand_.after(kSilenceCheck, [this, limit] { allow_silence(limit); });
  for (const auto& member : roster_.members()) {
    if (strand_.now() - member->last_heard > limit)
      return on_silent_(*member, absl::StrCat("it has been silent for ", limit.count(), " s"));
  }
}

void Watchdog::report_broken_link(const Member& from, const Member& to, std::string story, Seconds wait) {
  broken_links_.add({from.identity(), to.identity(), std::move(story), strand_.now()});
  if (!reports_alarm_) reports_alarm_ = strand_.after(wait, on_reports_);
}

BrokenLinks::Verdict Watchdog::judge(bool conclusive) {
  std::set<std::string> identities;
  for (const auto& member : roster_.members()) identities.insert(member->identity());
  return broken_links_.judge(identities, conclusive);
}

void Watchdog::stop() {
  silence_alarm_ = {};
  reports_alarm_ = {};
  broken_links_.drop_pending();
}

}  // namespace tileyard
