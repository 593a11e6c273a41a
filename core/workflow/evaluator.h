// Evaluates expressions, and with them calls routines. Only the job's own stack uses it. Its methods throw an
// Error for bad input, and Stopped once the job has failed.
#pragma once

#include <deque>
#include <functional>

#include "core/workflow/fusion.h"
#include "core/workflow/runtime.h"
#include "core/workflow/variables.h"

namespace tileyard::workflow {

class Evaluator {
 public:
  Evaluator(WorkflowRuntime& runtime, Variables& variables)
      : runtime_(runtime), flow_(runtime.flow()), variables_(variables) {}

  // An array, a record or a text is borrowed until `settle`.
  ty_value evaluate(const Expression& expression);
  // False if the value is unknown. `what` names it in the error if it is no integer.
  bool integer(const Expression& expression, Index& result, const char* what) {
    return linear(expression, result) || any_integer(expression, result, what);
  }
  // Empty if the value is unknown.
  std::optional<bool> test(const Expression& condition);
  // Drops the temporaries of the step that has just ended.
  void settle() {
    if (!temporaries_.empty()) temporaries_.clear();
    formula_.cut(0);
  }

  // `value`, with a copy in the place of each of its arrays that is `shared`, or that it holds twice.
  Value unshared(const Value& value, const std::function<bool(const ty_array*)>& shared);

  // Whether a routine has run since the last time that this was asked.
  bool take_routine_ran() { return std::exchange(routine_ran_, false); }

 private:
  bool linear(const Expression& expression, Index& result) const {
    const ty_value& base = variables_[expression.slot];
    return base.kind == TY_INTEGER && !__builtin_add_overflow(base.as.integer, expression.offset, &result);
  }
  // Has no effects, and is false for anything but plain integer arithmetic.
  bool try_integer(const Expression& expression, Index& result) const;
  bool any_integer(const Expression& expression, Index& result, const char* what);

  ty_value variable(const Expression& expression);
  // An operation, or a call of an elementwise function.
  ty_value function(const Expression& expression);
  // The same, but that a function of an array only joins the pending formula.
  ty_value gather(const Expression& expression);
  // The value of `and` or `or`, if its left side settles it.
  std::optional<ty_value> short_circuit(const Expression& expression, const ty_value& left);
  ty_value field(const Expression& expression);
  ty_value call(const Expression& expression);
  // `arguments` go by parameter, and borrow from the temporaries from `mark` on, which the result replaces.
  ty_value invoke(const Expression& expression, const Signature& routine, std::vector<ty_value>& arguments,
                  std::size_t mark);
  void decide_overwrite(const Expression& expression, std::vector<ty_value>& arguments, std::size_t mark);
  bool exclusive(const ty_value& value) const;
  // Drops the temporaries from `mark` on, and keeps `value` if it needs keeping.
  ty_value replace(std::size_t mark, Value value);

  struct Temporary {
    Value value;
    const Expression* variable = nullptr;  // that it was read from
    std::string use;                       // the kept name that the variable stood for
  };

  WorkflowRuntime& runtime_;
  Flow& flow_;
  Variables& variables_;
  std::deque<Temporary> temporaries_;  // bounded by the size of one step
  PendingFormula formula_;
  bool routine_ran_ = false;
};

// In a survey: puts a harmless number in the place of an unknown argument. False if there is none, because
// the argument may decide shapes or validity; the call must then be left out.
bool stand_in(const Parameter& parameter, ty_value& value);

}  // namespace tileyard::workflow
