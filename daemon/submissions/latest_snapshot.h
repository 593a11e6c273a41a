#pragma once

#include <set>

#include "daemon/durability/cluster_files.h"
#include "daemon/memory/disk_request.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/submissions/job_record.h"

namespace tileyard {

// The snapshot that a job would go on from. It is described in the job's record, and this keeps its files.
// Owned by the strand.
class LatestSnapshot {
 public:
  LatestSnapshot(const Strand& strand, ClusterFiles& cluster_files, JobRecord& record)
      : strand_(strand), cluster_files_(cluster_files), record_(record) {}

  // Keeps the one that the record has from an earlier daemon. It is `inherited` if that was another
  // cluster's.
  void take_over(bool inherited);
  // True once for an inherited snapshot, and after that false.
  bool take_inherited() { return std::exchange(inherited_, false); }

  // Empty if there is none, or if it is stale.
  const stored::Snapshot& usable() const;
  google::protobuf::RepeatedPtrField<std::string> paths() const {
    return cluster_files_.paths_of(usable().files());
  }
  // The storages of the inputs that the job had changed by then. They come from the snapshot, not their
  // origins.
  std::set<std::uint64_t> storages() const { return {usable().written().begin(), usable().written().end()}; }
  // Even if it is stale.
  const stored::Files& files() const { return record_.get().snapshot().files(); }

  // With what the agents have written for `request`, running `code`.
  void replace(const DiskRequest& request, const stored::Code& code);
  // The job cannot go on from it. Its files stay until the job has another, or ends.
  void mark_stale() { record_.edit().mutable_snapshot()->set_stale(true); }

  // SaveJob's `base`: the request whose files the next snapshot can add to, or 0. It serves only once, and
  // only while the job stays on the agents.
  std::int64_t take_base() { return std::exchange(base_, 0); }
  void forget_base() { base_ = 0; }

  void note_job_started() { safe_since_ = strand_.now(); }
  // Since it was taken or the job started, whichever was later.
  Seconds age() const { return strand_.now() - safe_since_; }

 private:
  const Strand& strand_;
  ClusterFiles& cluster_files_;
  JobRecord& record_;
  Handle keeping_;
  bool inherited_ = false;
  std::int64_t base_ = 0;
  Seconds safe_since_{0};
};

}  // namespace tileyard
