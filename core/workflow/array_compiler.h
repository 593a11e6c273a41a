// Compiles a workflow's `arrays` and `outputs`. Both throw an invalid-input Error, with its line in `scope`.
#pragma once

#include "core/workflow/expression_compiler.h"
#include "core/workflow/paths.h"

namespace tileyard::workflow {

// Fills `code.sources`.
void compile_sources(const v1::Workflow& workflow, const ParameterTexts& parameters, Scope& scope,
                     ExpressionCompiler& expressions, Code& code);

// Fills `code.destinations`.
void compile_destinations(const v1::Workflow& workflow, const ParameterTexts& parameters, Scope& scope,
                          ExpressionCompiler& expressions, Code& code);

}  // namespace tileyard::workflow
