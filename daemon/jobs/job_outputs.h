#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/origins.h"
#include "daemon/execution/execution.h"
#include "daemon/jobs/replies.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/storage.h"
#include "daemon/submissions/accepted_job.h"
#include "daemon/submissions/effects.h"

namespace tileyard {

// The arrays that a job has put out, from the agents' last report until they have their names. Owned by the
// strand.
class JobOutputs {
 public:
  // Whether they can be kept and sent as the workflow asks. A survey cannot tell, since it sees neither the
  // arrays of records nor shapes that depend on computed values.
  static absl::Status check(const v1::Workflow& workflow, const internal::JobReport& report);

  // `unwritten` says why their files could not be written, if so.
  JobOutputs(AcceptedJob& job, absl::Status unwritten) : job_(job), unwritten_(std::move(unwritten)) {}

  // Call these in this order. `collect_replies` returns whether it has all.
  absl::Status adopt(StorageTable& storages, const Execution& execution);
  void ask_for_replies(AgentLinks& links) { replies_.emplace(links, job_.workflow(), outputs_, job_.wake); }
  absl::StatusOr<bool> collect_replies() { return replies_->collect(); }
  // The job becomes the origin of its outputs, and of the `changed` ones among its `inputs`.
  void set_origin(Origins& origins, StorageTable& storages, const Execution& execution,
                  const StorageList& inputs, const std::set<std::uint64_t>& changed) const;
  // Gives them their names, and returns the job's outcome.
  absl::Status commit(NamedArrays& arrays, const Execution& execution);

 private:
  void describe_job(const Execution& execution, stored::Recipe& recipe) const;

  AcceptedJob& job_;
  absl::Status unwritten_;
  Outputs outputs_;
  std::optional<Replies> replies_;
};

}  // namespace tileyard
