// What becomes of a job that cannot go on as it is: it starts over, is paused, or fails and gives back its
// inputs.
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "daemon/state/job_run.h"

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

// The job is quiet, or its epoch is over.
void JobRun::start_over() {
  replies_ = nullptr;
  outputs_.clear();
  unwritten_ = absl::OkStatus();
  execution_ = nullptr;
  claim_ = nullptr;
  residence_ = nullptr;
  survey_ = nullptr;
  rebuild_ = nullptr;
  files_->start_over();
  work_ = {};
  reserved_ = {};
  snapshot_base_ = 0;
  phase_ = Phase::inputs;
  room_ = Room::surveyed;
  mark_writing(false);
  progress_.clear_placement();
  row_->touch();
  description_.set_state(paused() ? v1::Job::PAUSED : v1::Job::QUEUED);
  description_.set_restarts(progress_.restarts());
}

// The inputs that it has changed go back to their origins. Returns those that have none to go back to.
std::set<std::uint64_t> JobRun::undo_writes() {
  std::set<std::uint64_t> spoilt;
  const std::set<std::uint64_t> changed = written();
  for (const auto& storage : workflow_.inputs.storages()) {
    if (!changed.contains(storage->id)) continue;
    if (storage->origin->lost()) spoilt.insert(storage->id);
    resources_.storages.send_away(*storage);
  }
  return spoilt;
}

bool JobRun::pause(const std::string& why) {
  resources_.settings.log(absl::StrCat("job ", description_.id(), " is paused: ", why));
  undo_writes();
  progress_.set_paused(true);
  start_over();
  mark_paused();
  description_.set_waiting_for(absl::StrCat(description_.waiting_for(), "; it could not go on: ", why));
  return false;
}

void JobRun::resume() {
  if (!paused()) return;
  progress_.set_paused(false);
  description_.set_state(v1::Job::QUEUED);
  description_.clear_waiting_for();
  mark_paused();
  wake_();
}

void JobRun::mark_paused() {
  const std::int64_t id = description_.id();
  workflow_.inputs.mark_paused(id, paused());
  effects_.mark_paused(paused() ? id : 0);
  row_->touch();
  if (!paused()) return;
  description_.set_state(v1::Job::PAUSED);
  description_.set_waiting_for(absl::StrCat("'tileyard resume ", id, "'"));
}

// Its files stay until the job has another, or ends.
bool JobRun::drop_snapshot(std::string_view why) {
  progress_.set_warning(absl::StrCat("The job started again from its inputs: ", why, "."));
  resources_.warn("stale", absl::StrCat("job ", description_.id(), " starts again from its inputs: ", why));
  undo_writes();
  progress_.mutable_snapshot()->set_stale(true);
  start_over();
  wake_();
  return false;
}

// A job that an earlier cluster took is not to blame if this one lacks a plugin or a data root of that.
absl::StatusOr<bool> JobRun::refused(const absl::Status& refusal) {
  if (!inherited_) return refusal;
  const auto& plugins = resources_.membership.code().plugins();
  for (const auto& [name, digest] : progress_.plugins()) {
    if (!plugins.contains(name))
      return pause(absl::StrCat(refusal.message(), "; the cluster that took it had the plugin ", name));
  }
  const auto lacks_root = [](const absl::Status& status) {
    return !status.ok() && as_error(status).reason() == v1::Error::PERMISSION_DENIED;
  };
  if (!lacks_root(refusal) && std::ranges::none_of(workflow_.inputs.storages(), lacks_root, &Storage::error))
    return refusal;
  return pause(std::string(refusal.message()));
}

// A job that did fit before is worth more than what is left of the cluster.
absl::StatusOr<bool> JobRun::does_not_fit(const absl::Status& shortage) {
  if (inherited_ && resources_.settings.start != Settings::Start::resume)
    return pause(std::string(shortage.message()));
  if (progress_.restarts() == 0 || !resources_.ledger.journalled()) return shortage;
  resources_.membership.fail(too_small(shortage));
  return resources_.membership.error();
}

absl::Status JobRun::fail(const absl::Status& status) {
  v1::Error error = as_error(status);
  if (error.job() == 0) error.set_job(description_.id());
  const std::set<std::uint64_t> spoilt = undo_writes();
  const std::set<std::string> lost = lost_arrays(workflow(), workflow_.inputs, spoilt);
  if (!lost.empty() && is_refusal(error.reason())) {
    error.set_reason(v1::Error::FAILED);
    error.set_message(absl::StrCat(absl::StripSuffix(error.message(), "."), "; the job had already changed ",
                                   absl::StrJoin(lost, ", "), ", which the cluster has no copy of"));
  }
  absl::Status cause = as_status(std::move(error));
  workflow_.inputs.mark_paused(description_.id(), false);
  effects_.fail(workflow_.inputs, cause, spoilt, description_.id());
  return cause;
}

}  // namespace tileyard
