// Hands over a workflow's results after its last step.
#pragma once

#include "core/workflow/evaluator.h"

namespace tileyard::workflow {

// No two outputs share tiles, and none shares them with an array that is kept under another name.
void deliver_outputs(const Code& code, WorkflowRuntime& runtime, const Variables& variables,
                     Evaluator& evaluator);

}  // namespace tileyard::workflow
