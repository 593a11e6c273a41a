#pragma once

#include <set>

#include "daemon/arrays/named_arrays.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/submissions/effects.h"
#include "daemon/submissions/inputs.h"

namespace tileyard {

// The kept arrays of one job: the inputs that it holds, and the versions that it has promised. If the job
// fails, it gives back the inputs as they were. Owned by the strand.
class JobArrays {
 public:
  using StorageIds = std::set<std::uint64_t>;

  // Promises the workflow's effects. `written` holds texts of `use`.
  JobArrays(StorageTable& storages, NamedArrays& arrays, Inputs inputs, const v1::Workflow& workflow,
            const std::set<std::string>& written)
      : storages_(storages), inputs_(std::move(inputs)), effects_(arrays, workflow, inputs_, written) {}
  // Takes over the promises that an earlier daemon made.
  JobArrays(StorageTable& storages, NamedArrays& arrays, Inputs inputs, const stored::Request& request,
            const NamedArrays::Versions& versions)
      : storages_(storages), inputs_(std::move(inputs)), effects_(arrays, request, versions) {}
  void record(stored::Request& request) const;

  const Inputs& inputs() const { return inputs_; }
  Effects& effects() { return effects_; }
  // The names of the inputs that the job may write, and their storages.
  const std::set<std::string>& exclusive() const { return effects_.exclusive(); }
  StorageList writable() const { return inputs_.storages(&exclusive()); }

  void mark_paused(std::int64_t job, bool paused);
  // Says which inputs may differ from their origins: all that it may write, or only those in its snapshot.
  void mark_all_writing() { mark_writing(writable()); }
  void mark_only_writing(const StorageIds& in_snapshot);
  // The name of an input that it may be writing, and that neither is in its snapshot nor can be rebuilt; or
  // empty.
  std::string input_at_risk(const StorageIds& in_snapshot) const;

  // Whether each of the `changed` inputs is in the snapshot, or has an origin to go back to.
  bool can_undo_writes(const StorageIds& changed, const StorageIds& in_snapshot) const;
  // The `changed` inputs go back to their origins. Returns those that have none to go back to.
  StorageIds undo_writes(const StorageIds& changed);
  // Undoes the writes, withdraws the promises, and returns the job's error.
  absl::Status fail(std::int64_t job, const v1::Workflow& workflow, const absl::Status& cause,
                    const StorageIds& changed);

 private:
  void mark_writing(const StorageList& storages);

  StorageTable& storages_;
  Inputs inputs_;
  Effects effects_;
  Handle writing_;
};

}  // namespace tileyard
