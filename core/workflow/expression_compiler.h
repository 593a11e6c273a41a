// Resolves the names in expressions and calls, and checks them against signatures. Its methods throw
// invalid-input Errors.
#pragma once

#include "core/workflow/code.h"
#include "core/workflow/parser.h"
#include "core/workflow/program.h"
#include "core/workflow/scope.h"

namespace tileyard::workflow {

class ExpressionCompiler {
 public:
  // `supplier` wrote the workflow.
  ExpressionCompiler(Scope& scope, const Functions& functions, Supplier supplier)
      : scope_(scope), functions_(functions), supplier_(supplier) {}

  // Something that has a value.
  Expression value(const Syntax& syntax);
  // An index, or the bound of a loop.
  Expression count(const Syntax& syntax);
  // A call on whole arrays, which need not have a result.
  Expression routine_call(const Syntax& call);
  TileCall tile_call(const Syntax& call);

 private:
  Expression name(const std::string& word);
  // On arrays it calls the routine of `op` that `caller` would get.
  Expression operation(Op op, std::vector<Expression> operands, Supplier caller) const;
  Expression field(const Syntax& syntax);
  Expression function_call(const Syntax& call);
  Expression argument(const Syntax& syntax, const Signature& function, int position);
  TileArgument tiles(const Syntax& syntax);
  TileArgument::Axis axis(const Syntax& index);
  const Signature& find(const std::string& written, bool routine) const;

  Scope& scope_;
  const Functions& functions_;
  const Supplier supplier_;
  bool in_tile_call_ = false;
};

bool is_tile_call(const Syntax& syntax);
Expression constant(Value value);

}  // namespace tileyard::workflow
