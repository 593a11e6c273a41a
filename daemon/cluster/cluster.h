// Makes the parts of the daemon's state, and gives each the others that it uses.
#pragma once

#include "daemon/arrays/leases.h"
#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/cluster_files.h"
#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/durability/origins.h"
#include "daemon/execution/dispatcher.h"
#include "daemon/jobs/job_run.h"
#include "daemon/jobs/jobs.h"
#include "daemon/journal/changes.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/array_save.h"
#include "daemon/memory/loader.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuild_action.h"
#include "daemon/rebuild/rebuilder.h"
#include "daemon/recovery/checkpoints.h"
#include "daemon/recovery/join_and_drain.h"
#include "daemon/recovery/recovery.h"
#include "daemon/recovery/safe_stop.h"
#include "daemon/settings/settings.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

struct StopReason {
  std::string text;
  // The supervisor is to start the cluster again.
  bool restart = false;
};

// Only the methods of the API and the metrics reach the parts through it. Owned by the strand; create and
// destroy it within a turn too.
class Cluster {
 public:
  // What becomes of the journal when the cluster stops.
  enum class Work : std::uint8_t { discard, keep };

  // `on_stop` runs once, with the reason, when the cluster has begun to stop. `contents` is the journal's.
  Cluster(Strand& strand, Settings settings, std::function<void(const StopReason&)> on_stop,
          const JournalContents& contents = {});
  ~Cluster() { journal_.seal(); }

  Strand& strand() { return strand_; }
  const Settings& settings() const { return settings_; }
  JournalWriter& journal() { return journal_; }
  ClusterRecord& record() { return record_; }
  ClusterFiles& cluster_files() { return cluster_files_; }
  Origins& origins() { return origins_; }
  AgentLinks& links() { return links_; }
  Membership& membership() { return membership_; }
  Admission& admission() { return admission_; }
  StorageTable& storages() { return storages_; }
  Loader& loader() { return loader_; }
  Leases& leases() { return leases_; }
  NamedArrays& arrays() { return arrays_; }
  Rebuilder& rebuilder() { return rebuilder_; }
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
  // ClusterFiles::links as the journal has them, which is from before the stop ended the jobs.
  const std::map<std::string, int>& links_at_stop() const { return links_at_stop_; }
  // Without a journal it does nothing.
  void request_checkpoint();
  // Starts the idle time again. A submission and the idle check take turns, so either the submission is
  // refused or the cluster stays.
  void note_use() {
    last_use_ = strand_.now();
    idle_stop_ = nullptr;
  }
  // Holds a place among the uploads and downloads, whose buffers add up.
  absl::StatusOr<Handle> begin_transfer();

 private:
  JobRun::Uses parts_for_jobs();
  void end_lease(const std::string& lease);
  void follow_membership();
  void check_idle(Seconds timeout);

  Strand& strand_;
  const Settings settings_;
  // Each part comes after those that it uses.
  Warnings warnings_;
  JournalWriter journal_;
  ClusterRecord record_;
  ClusterFiles cluster_files_;
  Origins origins_;
  AgentLinks links_;
  Membership membership_;
  Admission admission_;
  StorageTable storages_;
  ArraySaver saver_;
  Loader loader_;
  Leases leases_;
  NamedArrays arrays_;
  Dispatcher dispatcher_;
  RebuildActions rebuild_actions_;
  Rebuilder rebuilder_;
  Jobs jobs_;
  Checkpoints checkpoints_;
  Safekeeping safekeeping_;
  Recovery recovery_;
  JoinAndDrain join_and_drain_;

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
