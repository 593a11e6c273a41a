#include "agent/jobs/job_results.h"

#include "agent/jobs/job_messages.h"
#include "core/workflow/messages.h"
#include "proto/storage_numbers.h"

namespace tileyard {

// An output that lives in an input's tiles keeps their storage. The rest is numbered in the order of the
// outputs, with those that only go to files last.
std::map<FlowArray*, StorageId> storage_of_arrays(const WorkflowHost& workflow, bool file_outputs) {
  std::map<FlowArray*, StorageId> storage;
  for (const auto& [id, array] : workflow.inputs()) storage.emplace(array, id);
  const internal::Submission& submission = workflow.submission();
  std::uint64_t last =
      submission.replay_base() != 0 ? submission.replay_base() : storage_base(submission.job());
  for (const bool only_to_file : {false, true}) {
    for (const WorkflowHost::Output& output : workflow.outputs()) {
      if (output.only_to_file != only_to_file || (only_to_file && !file_outputs)) continue;
      for (const auto& [field, array] : output.arrays) {
        if (!storage.contains(array)) storage.emplace(array, StorageId{++last});
      }
    }
  }
  return storage;
}

void add_results(const WorkflowHost& workflow, internal::JobReport& report) {
  for (const auto& [id, array] : workflow.inputs()) {
    if (array->written) report.add_written(static_cast<std::uint64_t>(id));
  }
  report.mutable_consumed()->Assign(workflow.consumed().begin(), workflow.consumed().end());
  report.set_replaced_input(workflow.input_files().replaced_one());
  report.set_results_hash(workflow.results_hash().value_or(0));
  report.set_computed(workflow.computed());
  if (!report.finished() && !workflow.results_hash()) return;
  const std::map<FlowArray*, StorageId> storage = storage_of_arrays(workflow, true);
  for (const WorkflowHost::Output& output : workflow.outputs()) {
    internal::StoredValue& value =
        (output.only_to_file ? *report.mutable_file_outputs() : *report.mutable_outputs())[output.key];
    value.set_record_kind(printable(output.record_kind));
    for (const auto& [field, array] : output.arrays) {
      internal::StoredArray& stored =
          field.empty() ? *value.mutable_array() : (*value.mutable_arrays())[printable(field)];
      stored.set_storage(static_cast<std::uint64_t>(storage.at(array)));
      *stored.mutable_layout() = to_message(*array);
      if (!array->layout().packed()) continue;
      const TileSet& tiles = *static_cast<PlannedArray&>(*array).tiles();
      (*report.mutable_packed_bytes())[stored.storage()] = tiles.store().state_of(tiles).bytes;
    }
    for (const auto& [field, scalar] : output.scalars)
      (*value.mutable_scalars())[printable(field)] = scalar_message(scalar);
  }
}

}  // namespace tileyard
