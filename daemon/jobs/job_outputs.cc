#include "daemon/jobs/job_outputs.h"

#include "daemon/calls/failure.h"
#include "daemon/durability/spool_file.h"
#include "daemon/jobs/unwritten.h"
#include "daemon/journal/stored_value.h"
#include "daemon/strand/clocks.h"
#include "daemon/submissions/inputs.h"

namespace tileyard {

absl::Status JobOutputs::check(const v1::Workflow& workflow, const internal::JobReport& report) {
  std::vector<std::pair<std::string, v1::Layout>> layouts;
  for (const auto& [key, output] : workflow.outputs()) {
    const auto found = report.outputs().find(key);
    if (found != report.outputs().end() &&
        (found->second.has_array() || !found->second.record_kind().empty())) {
      for (const auto& [field, array] : arrays_of(found->second)) layouts.emplace_back(key, array->layout());
    } else if (!output.keep().empty()) {
      return located(bad_input(in_quotes(key), " is no array or record, so it cannot be kept"), workflow,
                     output.line());
    }
  }
  return Replies::check_size(workflow, layouts);
}

absl::Status JobOutputs::adopt(StorageTable& storages, const Execution& execution) {
  const auto adopted = execution.adopt_outputs(storages, !unwritten_.ok());
  if (!adopted.ok()) return adopted.status();
  for (const auto& [key, contents] : *adopted) {
    if (job_.workflow().outputs().contains(key)) outputs_[key] = contents;
  }
  return absl::OkStatus();
}

void JobOutputs::set_origin(Origins& origins, StorageTable& storages, const Execution& execution,
                            const StorageList& inputs, const std::set<std::uint64_t>& changed) const {
  const auto& asked_for = job_.workflow().outputs();
  const auto keeps = [](const auto& output) { return !output.second.keep().empty(); };
  if (changed.empty() && unwritten_.ok() && std::none_of(asked_for.begin(), asked_for.end(), keeps)) return;
  stored::Origin record;
  stored::Recipe& recipe = *record.mutable_job();
  std::map<std::uint64_t, std::shared_ptr<Storage>> made;
  for (const auto& storage : inputs) {
    (*recipe.mutable_origins())[storage->id] = storage->origin->number();
    if (changed.contains(storage->id)) made[storage->id] = storage;
  }
  for (const auto& [key, contents] : outputs_) {
    for (const auto& storage : contents->storages) made[storage->id] = storage;
  }
  for (const auto& [id, storage] : made) *record.add_arrays() = storage->tiles();
  describe_job(execution, recipe);
  std::shared_ptr<SpoolFile> batches;
  if (job_.stream && job_.stream->feed().closed()) {
    batches = job_.stream->feed().file();
    *recipe.mutable_batches() = batches->describe();
  } else if (job_.stream) {
    record.set_lost("the daemon went away before it had kept all tasks of a stream");
  }
  const auto origin = origins.add(std::move(record), std::move(batches));
  for (const auto& [id, storage] : made) storages.set_origin(*storage, origin);
}

void JobOutputs::describe_job(const Execution& execution, stored::Recipe& recipe) const {
  const stored::Progress& progress = job_.record.get();
  recipe.set_job(job_.id());
  *recipe.mutable_workflow() = job_.workflow();
  for (const auto& [use, value] : job_.submission->inputs())
    (*recipe.mutable_inputs())[use] = to_stored(value);
  *recipe.mutable_files() = job_.files.marks();
  if (execution.report().replaced_input()) *recipe.mutable_input_links() = progress.input_links();
  *recipe.mutable_code() = execution.code();
  recipe.set_outgrown(progress.outgrown());
  recipe.set_keep_file_outputs(!unwritten_.ok());
  const auto& since =
      progress.restarts() > 0 ? job_.description.create_time() : job_.description.start_time();
  recipe.set_seconds(seconds_of(wall_time()) - seconds_of(since));
  *recipe.mutable_steers() = progress.steers();
}

absl::Status JobOutputs::commit(NamedArrays& arrays, const Execution& execution) {
  *job_.description.mutable_results() = std::move(replies_->results());
  job_.arrays.effects().commit(job_.arrays.inputs(), outputs_, execution.given_up(), job_.description);
  if (unwritten_.ok()) {
    if (job_.inherited) keep_unfetched(arrays, outputs_, job_.description);
    return absl::OkStatus();
  }
  v1::Error error = as_error(unwritten_);
  error.set_reason(v1::Error::FAILED);
  error.set_job(job_.id());
  error.set_message(error.message() + keep_unwritten(arrays, job_.workflow(), outputs_, job_.description));
  return as_status(std::move(error));
}

}  // namespace tileyard
