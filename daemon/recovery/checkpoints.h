// A checkpoint saves every array whose origin is no checkpoint yet, and takes a snapshot of every running
// job. Each of these is good by itself, so nothing else has to stand still. All take effect in one write of
// the journal, unless a job is slow to reach the position of its snapshot: then the rest go ahead, and it
// follows.
#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/cluster_files.h"
#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/durability/origins.h"
#include "daemon/jobs/jobs.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/array_save.h"
#include "daemon/memory/storage.h"
#include "daemon/recovery/job_snapshot.h"
#include "daemon/settings/settings.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/checkpoint_order.h"

namespace tileyard {

// Writes one at a time. Without a journal, it saves arrays to the scratch folder, for a change of agents.
// Owned by the strand.
class Checkpoints {
 public:
  struct Uses {
    Strand& strand;
    const Settings& settings;
    Warnings& warnings;
    JournalWriter& journal;
    ClusterRecord& record;
    ClusterFiles& cluster_files;
    const Origins& origins;
    AgentLinks& links;
    Membership& membership;
    const StorageTable& storages;
    const ArraySaver& saver;
    const NamedArrays& arrays;
    Jobs& jobs;
  };

  explicit Checkpoints(const Uses& uses);

  // It is served by a checkpoint that begins after now, however often epochs end.
  void request(const std::shared_ptr<CheckpointOrder>& order = nullptr);
  // The epoch is over.
  void interrupt();
  bool busy() const { return wanted_ || attempt_ != nullptr; }
  // Those in memory that the next would write.
  StorageList unsaved(bool spare_generated = false) const;
  // The latest that is complete.
  const std::optional<v1::Checkpoint>& latest() const { return latest_; }
  // A warning if the disk could not hold all of the agents' memory, or else empty.
  std::string lack_of_room() const;

 private:
  using Orders = std::vector<std::weak_ptr<CheckpointOrder>>;  // one for each open call

  // The checkpoint that is being written.
  struct Attempt {
    Orders orders;  // which it serves
    Seconds start;
    bool catching_up = false;  // it only commits snapshots that were too late for an earlier one
    std::unique_ptr<ArraySave> arrays;
    Handle grace;          // for snapshots
    bool overdue = false;  // the grace has run out
    Handle syncing;
  };
  // What was begun for one set of orders, and has not taken effect yet.
  struct Round {
    Orders orders;
    std::list<JobSnapshot> jobs;
  };

  void look();
  void begin();
  bool snapshots_settled();
  absl::Status collect(std::list<JobSnapshot>& snapshots);
  void commit(std::list<JobSnapshot> snapshots);
  void end(const absl::Status& status);
  void consider();

  const Uses uses_;
  bool wanted_ = false;
  Orders waiting_;
  std::unique_ptr<Attempt> attempt_;
  std::list<Round> rounds_;  // oldest first; between attempts, each has a job
  std::optional<v1::Checkpoint> latest_;
  Seconds last_end_;
  Handle alarm_;
  Waker waker_;
};

}  // namespace tileyard
