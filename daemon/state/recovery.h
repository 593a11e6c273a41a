// Carries the arrays and the jobs from one epoch to the next, and from one daemon to the next.
#pragma once

#include "daemon/state/checkpoints.h"
#include "daemon/state/rebuild.h"

namespace tileyard {

// Owned by the strand.
class Recovery : private Membership::Observer {
 public:
  // Takes over what `contents` holds, and lets the membership begin.
  Recovery(Resources& resources, Jobs& jobs, Checkpoints& checkpoints, const JournalContents& contents);

 private:
  void restore(const JournalContents& contents, std::int32_t agents);
  void on_break() override;
  bool can_go_on(const Membership::Standings& standings) const override;
  void on_rejoin(const Membership::Standings& standings) override;
  void on_formed(bool rejoined) override;
  void on_crash(const internal::Crash& crash, const std::string& host, std::int64_t epoch) override;
  void look();
  void report_losses();
  void note_settings();
  void open();

  Resources& resources_;
  Jobs& jobs_;
  Checkpoints& checkpoints_;
  bool has_opened_ = false;
  std::optional<Seconds> since_;  // when the last epoch ended, until the next opens
  std::unique_ptr<Rebuild> rebuild_;
  Waker waker_;
};

}  // namespace tileyard
