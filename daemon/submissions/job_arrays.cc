#include "daemon/submissions/job_arrays.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

// The quoted names of the arrays that a failed job takes with it. One that was consumed under a lease is a
// client's temporary, and no loss.
std::set<std::string> lost_arrays(const v1::Workflow& workflow, const Inputs& inputs,
                                  const std::set<std::uint64_t>& spoilt) {
  std::set<std::string> lost;
  const auto touched = [&](const auto& storage) { return spoilt.contains(storage->id); };
  for (const auto& [variable, source] : workflow.arrays()) {
    const std::string name = source.use().substr(0, source.use().find('.'));
    if (!inputs.has(name) || !inputs.version(name).contents) continue;
    const ArrayVersion& version = inputs.version(name);
    if ((!source.consume() || version.description.lease().empty()) &&
        std::ranges::any_of(version.contents->storages, touched)) {
      lost.insert(in_quotes(name));
    }
  }
  return lost;
}

// Clients take these reasons to mean that nothing has changed.
bool is_refusal(v1::Error::Reason reason) {
  return reason == v1::Error::INVALID_INPUT || reason == v1::Error::NOT_FOUND ||
         reason == v1::Error::WRONG_STATE || reason == v1::Error::PERMISSION_DENIED;
}

}  // namespace

void JobArrays::record(stored::Request& request) const {
  inputs_.record(request);
  effects_.record(request);
}

void JobArrays::mark_paused(std::int64_t job, bool paused) {
  inputs_.mark_paused(job, paused);
  effects_.mark_paused(paused ? job : 0);
}

void JobArrays::mark_only_writing(const StorageIds& in_snapshot) {
  StorageList storages = writable();
  std::erase_if(storages, [&](const auto& storage) { return !in_snapshot.contains(storage->id); });
  mark_writing(storages);
}

void JobArrays::mark_writing(const StorageList& storages) {
  writing_ = {};
  for (const auto& storage : storages) storage->writing = true;
  writing_ = Handle([storages] {
    for (const auto& storage : storages) storage->writing = false;
  });
}

std::string JobArrays::input_at_risk(const StorageIds& in_snapshot) const {
  const auto at_risk = [&](const auto& storage) {
    return storage->writing && storage->origin->lost() && !in_snapshot.contains(storage->id);
  };
  for (const std::string& name : exclusive()) {
    const std::set<std::string> only{name};
    if (std::ranges::any_of(inputs_.storages(&only), at_risk)) return name;
  }
  return "";
}

bool JobArrays::can_undo_writes(const StorageIds& changed, const StorageIds& in_snapshot) const {
  return std::ranges::none_of(inputs_.storages(), [&](const auto& storage) {
    return changed.contains(storage->id) && !in_snapshot.contains(storage->id) && storage->origin->lost();
  });
}

JobArrays::StorageIds JobArrays::undo_writes(const StorageIds& changed) {
  StorageIds spoilt;
  for (const auto& storage : inputs_.storages()) {
    if (!changed.contains(storage->id)) continue;
    if (storage->origin->lost()) spoilt.insert(storage->id);
    storages_.drop_from_agents(*storage);
  }
  return spoilt;
}

absl::Status JobArrays::fail(std::int64_t job, const v1::Workflow& workflow, const absl::Status& cause,
                             const StorageIds& changed) {
  v1::Error error = as_error(cause);
  if (error.job() == 0) error.set_job(job);
  const StorageIds spoilt = undo_writes(changed);
  const std::set<std::string> lost = lost_arrays(workflow, inputs_, spoilt);
  if (!lost.empty() && is_refusal(error.reason())) {
    error.set_reason(v1::Error::FAILED);
    error.set_message(absl::StrCat(absl::StripSuffix(error.message(), "."), "; the job had already changed ",
                                   absl::StrJoin(lost, ", "), ", which the cluster has no copy of"));
  }
  absl::Status status = as_status(std::move(error));
  inputs_.mark_paused(job, false);
  effects_.fail(inputs_, status, spoilt, job);
  return status;
}

}  // namespace tileyard
