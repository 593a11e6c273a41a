// What a job leaves behind, for the store and for the daemon.
#pragma once

#include "agent/jobs/workflow_host.h"

namespace tileyard {

// Of the inputs and the outputs. Those that only go to files are left out unless `file_outputs` is set.
std::map<FlowArray*, StorageId> storage_of_arrays(const WorkflowHost& workflow, bool file_outputs);

// `report.finished` must be set.
void add_results(const WorkflowHost& workflow, internal::JobReport& report);

}  // namespace tileyard
