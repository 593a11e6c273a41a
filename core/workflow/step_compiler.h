// Compiles a workflow's `steps`.
#pragma once

#include "core/workflow/expression_compiler.h"

namespace tileyard::workflow {

// Fills `code.steps` and `code.tile_calls`. Throws an invalid-input Error, with its line in `scope`.
void compile_steps(const v1::Workflow& workflow, Scope& scope, ExpressionCompiler& expressions, Code& code);

}  // namespace tileyard::workflow
