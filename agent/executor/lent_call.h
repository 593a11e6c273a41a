// A bound call as bytes, for the agent that borrows its task.
#pragma once

#include "agent/executor/job_task.h"

namespace tileyard {

// Whether the call means the same in another process.
bool can_be_lent(const BoundCall& call, const Registry& registry);
std::string describe_for_borrower(const BoundCall& call);
// Fills in the call of `task`, and the arrays that it points to. False if the registry lacks the kernel.
bool take_description(std::string_view description, const Registry& registry, JobTask& task);

}  // namespace tileyard
