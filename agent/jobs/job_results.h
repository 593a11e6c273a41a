// What a quiet job leaves behind, and the storage that the daemon knows it by.
#pragma once

#include "agent/jobs/workflow_host.h"

namespace tileyard {

// Of the job's inputs and outputs.
std::map<FlowArray*, StorageId> storage_of_arrays(std::int64_t job, const WorkflowHost& workflow);
// Set the report's `finished` first.
void add_results(std::int64_t job, const WorkflowHost& workflow, internal::JobReport& report);

}  // namespace tileyard
