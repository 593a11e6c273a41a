// The routines that the table of elementwise functions gives: one for each, and two that take any.
#include <tileyard/arrays/ndarray.h>

#include <charconv>
#include <ranges>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/elements/evaluate.h"
#include "kernels/tile/formulas/formula.h"

namespace tileyard {
namespace {

constexpr std::size_t kMostFunctions = 128;

std::vector<Value> shared_values(Flow& flow, const ty_value* arguments, int count) {
  std::vector<Value> values;
  values.reserve(count);
  for (const ty_value& argument : std::span(arguments, count))
    values.push_back(Value::share(flow.raw(), argument));
  return values;
}

// Such as "A: any<N>, B: any<N> = none".
std::string operand_list(int count, int required) {
  std::string list;
  for (int k = 0; k < count; ++k)
    list += concat(k > 0 ? ", " : "", static_cast<char>('A' + k), ": any<N>", k < required ? "" : " = none");
  return list;
}

Value call_function(Flow& flow, const formula::Function& function, const ty_value* arguments) {
  std::vector<Value> operands = shared_values(flow, arguments, function.operands);
  // As in Python, a whole number has negative powers.
  if (function.name == "power" && operands[0].is_integer() && operands[1].is_integer() &&
      operands[1].integer() < 0)
    operands[0] = operands[0].real();
  return evaluate(flow, concat(std::string_view("A B C ", 2 * function.operands), function.name), operands);
}

template <std::size_t kPlace>
Value function_at(Flow& flow, const ty_value* arguments) {
  return call_function(flow, formula::functions()[kPlace], arguments);
}

Value chosen_function(Flow& flow, const ty_value* arguments) {
  const formula::Function& function = formula::functions()[arguments[0].as.integer];
  if (function.operands < 3 && arguments[1 + function.operands].kind != TY_NONE)
    throw invalid_input(function.name, " takes only ",
                        function.operands == 1 ? "one operand" : "two operands");
  return call_function(flow, function, arguments + 1);
}

Value any_formula(Flow& flow, const ty_value* arguments) {
  std::vector<Index> shape;
  const ty_value& extents = arguments[1 + formula::kMostOperands];
  const Value given = Value::share(flow.raw(), extents);
  if (given.is_number()) shape.push_back(whole_number(given));
  for (const auto word :
       std::views::split(given.empty() || given.is_number() ? std::string_view() : given.text(), 'x')) {
    const auto [end, error] = std::from_chars(word.begin(), word.end(), shape.emplace_back());
    if (error != std::errc() || end != word.end()) throw invalid_input("a shape is written like 3x4");
  }
  return evaluate(flow, arguments[0].as.text, shared_values(flow, arguments + 1, formula::kMostOperands),
                  shape);
}

template <auto kRoutine>
int run_with_values(ty_flow* raw, const ty_value* arguments, ty_value* result) noexcept {
  try {
    Flow flow(raw);
    *result = kRoutine(flow, arguments).give_up();
    return 0;
  } catch (...) {
    return detail::pass_exception(raw, raw->host->fail_flow);
  }
}

int add_functions(const ty_host* host, ty_registry* registry) {
  constexpr auto kRuns = []<std::size_t... k>(std::index_sequence<k...>) {
    return std::array<ty_routine_fn, kMostFunctions>{run_with_values<function_at<k>>...};
  }(std::make_index_sequence<kMostFunctions>());
  int status = 0;
  const auto add = [&](std::string_view name, const std::string& parameters, const std::string& summary,
                       ty_routine_fn run) {
    status |=
        host->add_routine(registry, concat(name, "(", parameters, ") -> any").c_str(), summary.c_str(), run);
  };
  std::string names;
  for (std::size_t k = 0; const formula::Function& function : formula::functions()) {
    add(function.name, operand_list(function.operands, 3), concat(function.summary, "."), kRuns.at(k++));
    names += concat(names.empty() ? "" : "|", function.name);
  }
  // The workflow language and Python learn the table from these choices.
  add("elementwise", concat("function: ", names, ", ", operand_list(3, 1)),
      "One of the elementwise functions, by its name.", run_with_values<chosen_function>);
  add("evaluate", concat("formula: text, ", operand_list(formula::kMostOperands, 0), ", shape: any = none"),
      "An elementwise formula in postfix order, in one pass.", run_with_values<any_formula>);
  return status;
}

const detail::Registration elementwise_routines(add_functions);

}  // namespace
}  // namespace tileyard
