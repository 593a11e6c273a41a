#pragma once

#include "daemon/durability/journal_writer.h"
#include "daemon/journal/changes.h"
#include "daemon/settings/settings.h"

namespace tileyard {

// The journal's row about the cluster as a whole: its counters, its latest checkpoint, and the settings that
// a later cluster needs to go on with its work. Owned by the strand.
class ClusterRecord {
 public:
  // Takes over the row of an earlier daemon, if `contents` has one.
  ClusterRecord(JournalWriter& journal, const Settings& settings, const JournalContents& contents);

  const stored::Cluster& get() const { return record_; }

  // Numbers jobs, estimates and uploads.
  std::int64_t next_number();
  // Numbers the StartJobs of an epoch, so that a restarted daemon can tell whether the agents have had them
  // all.
  std::uint64_t next_run();
  // For a new epoch. The row is not written for this alone, since the count matters only once it is settled.
  void restart_runs() { record_.set_last_run(0); }

  // Whether the agents hold what the other rows say.
  void set_settled(bool settled) { edit().set_settled(settled); }
  void set_recoveries(std::int32_t count) { edit().set_recoveries(count); }
  void set_checkpoint(v1::Checkpoint checkpoint) { *edit().mutable_checkpoint() = std::move(checkpoint); }
  void note_checkpoint_requested() { edit().set_checkpoint_requested(true); }

 private:
  stored::Cluster& edit();

  stored::Cluster record_;
  JournalWriter::Row row_;
};

}  // namespace tileyard
