#include "core/workflow/fusion.h"

#include <ranges>

namespace tileyard::workflow {
namespace {

// Beside its operands, `evaluate` takes the formula and a shape.
int most_operands(const Signature& evaluate) { return static_cast<int>(evaluate.parameters.size()) - 2; }

// Such a call may change an operand that a formula has yet to read, or needs the memory of those it holds.
bool has_other_work(const Expression& expression) {
  bool found = false;
  walk(expression, [&](const Expression& part) {
    if (part.routine == nullptr || part.evaluate != nullptr) return;
    found = found || part.routine->result != Signature::Result::number ||
            std::ranges::any_of(part.routine->parameters, &Parameter::written);
  });
  return found;
}

}  // namespace

void plan_fusion(Expression& expression, const Functions& functions) {
  const auto built_in = [&](std::string_view name) {
    return find_function(functions.routines, name, Supplier::release);
  };
  const Signature* table = built_in("elementwise");
  if (expression.routine == nullptr || table == nullptr) return;
  const std::string_view name = without_prefix(expression.routine->name);
  if (std::ranges::count(table->parameters[0].choices, name) == 0 || built_in(name) != expression.routine ||
      !std::ranges::is_sorted(expression.positions))
    return;
  expression.evaluate = built_in("evaluate");
  expression.formula_operands = static_cast<int>(expression.operands.size());
  bool work_follows = false;
  for (Expression& operand : std::views::reverse(expression.operands)) {
    const int more = operand.formula_operands - 1;
    operand.fused = operand.evaluate != nullptr && !work_follows &&
                    expression.formula_operands + more <= most_operands(*expression.evaluate);
    if (operand.fused) expression.formula_operands += more;
    work_follows = work_follows || has_other_work(operand);
  }
}

std::vector<ty_value> PendingFormula::take(std::size_t first, const Signature& evaluate, std::string& text) {
  std::vector<ty_value> arguments(1);
  for (const Word& word : words_ | std::views::drop(first)) {
    if (word.function != nullptr) {
      text += without_prefix(word.function->routine->name);
    } else {
      text += static_cast<char>('A' + arguments.size() - 1);
      arguments.push_back(word.operand);
    }
    text += ' ';
  }
  cut(first);
  arguments[0] = {TY_TEXT, {.text = text.c_str()}};
  arguments.resize(evaluate.parameters.size());
  return arguments;
}

}  // namespace tileyard::workflow
