// Makes the arrays that exist before a workflow's first step.
#pragma once

#include "core/workflow/evaluator.h"

namespace tileyard::workflow {

void open_sources(const Code& code, WorkflowRuntime& runtime, Variables& variables, Evaluator& evaluator);

}  // namespace tileyard::workflow
