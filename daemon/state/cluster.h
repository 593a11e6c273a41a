// All that the daemon knows.
#pragma once

#include "daemon/state/recovery.h"
#include "daemon/state/reshaping.h"

namespace tileyard {

// Owned by the strand; create and destroy it within a turn too.
class Cluster {
 public:
  // What becomes of the journal when the cluster stops.
  enum class Work : std::uint8_t { discard, keep };

  // `on_stop` runs once, with the reason, when the cluster has begun to stop. `contents` is the journal's.
  Cluster(Strand& strand, Settings settings, std::function<void(const std::string&)> on_stop,
          const JournalContents& contents = {});
  ~Cluster() { resources_.ledger.seal(); }

  Resources& resources() { return resources_; }
  Jobs& jobs() { return jobs_; }
  Checkpoints& checkpoints() { return checkpoints_; }
  const std::string& id() const { return identity_.id(); }
  void set_address(const std::string& address) { identity_.set_address(address); }
  v1::Cluster describe() const;

  // Ends all jobs and waiting calls with `reason`, and dismisses the agents.
  void stop(const std::string& reason, Work work = Work::discard);
  // After the stop. Work that the cluster has failed at, or has not got to, is always kept.
  bool keeps_work() const { return keeps_work_; }
  // Without a journal it does nothing.
  void request_checkpoint();
  // Starts the idle time again. A submission and the idle check take turns, so either the submission is
  // refused or the cluster stays.
  void note_use() { last_use_ = resources_.strand.now(); }
  // Holds a place among the uploads and downloads, whose buffers add up.
  absl::StatusOr<Handle> begin_transfer();

 private:
  void follow_membership();
  void check_idle(Seconds timeout);

  Resources resources_;
  Jobs jobs_;
  Checkpoints checkpoints_;
  Recovery recovery_;
  Reshaping reshaping_;
  std::function<void(const std::string&)> on_stop_;
  v1::Cluster identity_;
  bool keeps_work_ = true;
  std::size_t transfers_ = 0;
  Seconds last_use_{0};
  Handle idle_alarm_;
  Waker follower_;
};

}  // namespace tileyard
