// All that the daemon knows.
#pragma once

#include "daemon/state/recovery.h"
#include "daemon/state/reshaping.h"
#include "daemon/state/safe_stop.h"

namespace tileyard {

struct StopReason {
  std::string text;
  // The supervisor is to start the cluster again.
  bool restart = false;
};

// Owned by the strand; create and destroy it within a turn too.
class Cluster {
 public:
  // What becomes of the journal when the cluster stops.
  enum class Work : std::uint8_t { discard, keep };

  // `on_stop` runs once, with the reason, when the cluster has begun to stop. `contents` is the journal's.
  Cluster(Strand& strand, Settings settings, std::function<void(const StopReason&)> on_stop,
          const JournalContents& contents = {});
  ~Cluster() { resources_.ledger.seal(); }

  Resources& resources() { return resources_; }
  Jobs& jobs() { return jobs_; }
  Checkpoints& checkpoints() { return checkpoints_; }
  const std::string& id() const { return identity_.id(); }
  void set_address(const std::string& address) { identity_.set_address(address); }
  v1::Cluster describe() const;

  // Ends all jobs and waiting calls with `reason`, and dismisses the agents.
  void stop(const StopReason& reason, Work work = Work::keep);
  // The same, once a SafeStop has succeeded. `done` hears how that went, unless the result is gone by then.
  std::unique_ptr<SafeStop> stop_safely(StopReason reason, bool patient, SafeStop::Done done);
  // After the stop: whether the journal has anything to keep.
  bool keeps_work() const { return keeps_work_; }
  // Archive::links as the journal has them, which is from before the stop ended the jobs.
  const std::map<std::string, int>& links_at_stop() const { return links_at_stop_; }
  // Without a journal it does nothing.
  void request_checkpoint();
  // Starts the idle time again. A submission and the idle check take turns, so either the submission is
  // refused or the cluster stays.
  void note_use() {
    last_use_ = resources_.strand.now();
    idle_stop_ = nullptr;
  }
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
  std::function<void(const StopReason&)> on_stop_;
  v1::Cluster identity_;
  bool keeps_work_ = true;
  std::map<std::string, int> links_at_stop_;
  std::size_t transfers_ = 0;
  Seconds last_use_{0};
  Handle idle_alarm_;
  std::unique_ptr<SafeStop> idle_stop_;
  bool idle_stop_failed_ = false;
  Waker follower_;
};

}  // namespace tileyard
