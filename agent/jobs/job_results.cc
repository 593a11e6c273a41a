#include "agent/jobs/job_results.h"

#include "agent/jobs/job_messages.h"
#include "core/workflow/messages.h"
#include "proto/storage_numbers.h"

namespace tileyard {

// An output that lives in an input's tiles keeps their storage. The rest is numbered in the order of the
// outputs.
std::map<FlowArray*, StorageId> storage_of_arrays(std::int64_t job, const WorkflowHost& workflow) {
  std::map<FlowArray*, StorageId> storage;
  for (const auto& [id, array] : workflow.inputs()) storage.emplace(array, id);
  std::uint64_t last = storage_base(job);
  for (const WorkflowHost::Output& output : workflow.outputs()) {
    for (const auto& [field, array] : output.arrays) {
      if (!storage.contains(array)) storage.emplace(array, StorageId{++last});
    }
  }
  return storage;
}

void add_results(std::int64_t job, const WorkflowHost& workflow, internal::JobReport& report) {
  for (const auto& [id, array] : workflow.inputs()) {
    if (array->written) report.add_written(static_cast<std::uint64_t>(id));
  }
  report.mutable_consumed()->Assign(workflow.consumed().begin(), workflow.consumed().end());
  if (!report.finished()) return;
  const std::map<FlowArray*, StorageId> storage = storage_of_arrays(job, workflow);
  for (const WorkflowHost::Output& output : workflow.outputs()) {
    internal::StoredValue& value = (*report.mutable_outputs())[output.key];
    value.set_record_kind(printable(output.record_kind));
    for (const auto& [field, array] : output.arrays) {
      internal::StoredArray& stored =
          field.empty() ? *value.mutable_array() : (*value.mutable_arrays())[printable(field)];
      stored.set_storage(static_cast<std::uint64_t>(storage.at(array)));
      *stored.mutable_layout() = to_message(*array);
    }
    for (const auto& [field, scalar] : output.scalars)
      (*value.mutable_scalars())[printable(field)] = scalar_message(scalar);
  }
}

}  // namespace tileyard
