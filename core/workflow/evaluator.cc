#include "core/workflow/evaluator.h"

#include "core/signature/suggestion.h"

namespace tileyard::workflow {

using Kind = Expression::Kind;

// One more kind of value: an array that the last words of the pending formula will give.
constexpr std::int32_t kPending = -2;

bool stand_in(const Parameter& parameter, ty_value& value) {
  const std::int32_t kind = likely_kind(value);
  const bool continuous =
      parameter.kind == Parameter::Kind::real || parameter.kind == Parameter::Kind::complex;
  if (!continuous && (parameter.kind != Parameter::Kind::any || kind > TY_COMPLEX)) return false;
  if (continuous && parameter.default_text)
    value = parameter.fallback();
  else if (continuous || kind == TY_INTEGER)
    value = integer_value(1);
  else
    value = {kind, {.number = {1, 0}}};
  return true;
}

ty_value Evaluator::evaluate(const Expression& expression) {
  switch (expression.kind) {
    case Kind::constant:
      return expression.constant.raw();
    case Kind::variable:
      return variable(expression);
    case Kind::field:
      return field(expression);
    default:
      return expression.kind == Kind::call && expression.evaluate == nullptr ? call(expression)
                                                                             : function(expression);
  }
}

std::optional<bool> Evaluator::test(const Expression& condition) {
  if (Index integer = 0; try_integer(condition, integer)) return integer != 0;
  const ty_value value = evaluate(condition);
  return value.kind == kUnknown ? std::nullopt : std::optional(truth(value));
}

bool Evaluator::try_integer(const Expression& expression, Index& result) const {
  if (linear(expression, result)) return true;
  if (expression.extent != nullptr) {
    const ty_value& base = variables_[expression.operands[0].slot];
    if (base.kind != TY_ARRAY || expression.operands[0].kind != Kind::variable) return false;
    result = base.as.array->*expression.extent;
    return true;
  }
  if (expression.kind != Kind::operation) return false;
  const auto operand = [&](const Expression& part, Index& value) {
    return linear(part, value) || try_integer(part, value);
  };
  Index a = 0;
  Index b = 0;
  return operand(expression.operands[0], a) &&
         (is_unary(expression.op) || operand(expression.operands[1], b)) &&
         apply_to_integers(expression.op, a, b, result);
}

bool Evaluator::any_integer(const Expression& expression, Index& result, const char* what) {
  if (try_integer(expression, result)) return true;
  ty_value value = evaluate(expression);
  if (value.kind == kUnknown) return false;
  if (!make_integer(value)) {
    const bool divided = expression.kind == Kind::operation && expression.op == Op::divide;
    throw invalid_input(what, " must be a 64-bit integer, but ",
                        expression.kind == Kind::variable ? expression.name : "it", " is ", describe(value),
                        divided ? "; // divides and rounds down" : "");
  }
  result = value.as.integer;
  return true;
}

ty_value Evaluator::variable(const Expression& expression) {
  const Slot slot = expression.slot;
  const ty_value value = variables_[slot];
  if (value.kind == TY_NONE) variables_.refuse_empty(slot);
  if (is_object(value)) {
    std::string use = variables_.use_of(slot);
    temporaries_.push_back({expression.last_use ? variables_.take(slot) : Value::share(flow_.raw(), value),
                            &expression, std::move(use)});
  }
  return value;
}

ty_value Evaluator::function(const Expression& expression) {
  const std::size_t mark = temporaries_.size(), first = formula_.size();
  const ty_value value = gather(expression);
  if (value.kind != kPending) return value;
  std::string text;
  std::vector<ty_value> arguments = formula_.take(first, *expression.evaluate, text);
  return invoke(expression, *expression.evaluate, arguments, mark);
}

std::optional<ty_value> Evaluator::short_circuit(const Expression& expression, const ty_value& left) {
  const bool either = expression.op == Op::logical_or;
  if (left.kind != kUnknown)
    return truth(left) == either ? std::optional(integer_value(int{either})) : std::nullopt;
  // The right side may be valid only when the left lets it run, but plain arithmetic can still decide.
  if (Index right = 0; try_integer(expression.operands[1], right) && (right != 0) == either)
    return integer_value(int{either});
  runtime_.inexact();
  return unknown(left.as.integer == TY_ARRAY ? TY_ARRAY : TY_INTEGER);
}

ty_value Evaluator::gather(const Expression& expression) {
  const std::size_t mark = temporaries_.size(), first = formula_.size(), count = expression.operands.size();
  const bool is_operation = expression.kind == Kind::operation;
  std::array<ty_value, 3> values;
  bool has_array = false;
  for (std::size_t k = 0; k < count; ++k) {
    const Expression& operand = expression.operands[k];
    values[k] = operand.fused ? gather(operand) : evaluate(operand);
    has_array = has_array || values[k].kind == TY_ARRAY || values[k].kind == kPending;
    if (k == 0 && !has_array && is_operation &&
        (expression.op == Op::logical_and || expression.op == Op::logical_or)) {
      if (const std::optional<ty_value> decided = short_circuit(expression, values[0])) return *decided;
    }
    if (values[k].kind != kPending) formula_.add(values[k]);
  }
  if (has_array && expression.evaluate != nullptr) {
    formula_.add(expression);
    return {kPending, {}};
  }
  formula_.cut(first);
  if (is_operation && (expression.routine == nullptr || !has_array))
    return apply(expression.op, values[0], values[count - 1]);
  std::vector<ty_value> arguments(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(count));
  arguments.resize(expression.routine->parameters.size());
  return invoke(expression, *expression.routine, arguments, mark);
}

ty_value Evaluator::field(const Expression& expression) {
  const std::size_t mark = temporaries_.size();
  const ty_value base = evaluate(expression.operands[0]);
  if (base.kind == kUnknown) return unknown(expression.extent != nullptr ? TY_INTEGER : TY_ARRAY);
  if (base.kind == TY_RECORD) {
    const bool sparse = Value::share(flow_.raw(), base).record().kind().starts_with("sparse");
    const ty_value value = replace(mark, Value::share(flow_.raw(), base).record()[expression.name]);
    // A survey knows the shape of a sparse matrix, as it does an array's.
    const bool is_shape = sparse && (expression.name == "rows" || expression.name == "cols");
    return flow_.surveying() && !is_object(value) && !is_shape ? unknown(value.kind) : value;
  }
  if (base.kind != TY_ARRAY) throw invalid_input(describe(base), " has no field '", expression.name, "'");
  if (expression.extent == nullptr) {
    throw invalid_input(
        "an array has no field '", expression.name, "'",
        suggestion(expression.name, {"rows", "cols", "tile_rows", "tile_cols", "tile_height", "tile_width"}));
  }
  return replace(mark, base.as.array->*expression.extent);
}

ty_value Evaluator::call(const Expression& expression) {
  const std::size_t mark = temporaries_.size();
  std::vector<ty_value> arguments(expression.routine->parameters.size());
  for (std::size_t i = 0; i < expression.operands.size(); ++i)
    arguments[expression.positions[i]] = evaluate(expression.operands[i]);
  return invoke(expression, *expression.routine, arguments, mark);
}

ty_value Evaluator::invoke(const Expression& expression, const Signature& routine,
                           std::vector<ty_value>& arguments, std::size_t mark) {
  for (int position = 0; position < std::ssize(arguments); ++position) {
    ty_value& argument = arguments[position];
    if (argument.kind == kUnknown && !stand_in(routine.parameters[position], argument)) {
      runtime_.inexact();
      replace(mark, {});
      return unknown(routine.result == Signature::Result::number ? TY_REAL : TY_ARRAY);
    }
    if (argument.kind != TY_NONE) coerce_argument(routine, position, argument);
  }
  if (&routine == expression.routine) decide_overwrite(expression, arguments, mark);
  variables_.publish();
  routine_ran_ = true;
  ty_flow* flow = flow_.raw();
  ty_value result{};
  detail::check(flow->host->invoke(flow, routine.name.c_str(), arguments.data(), nullptr,
                                   static_cast<std::int32_t>(arguments.size()), &result));
  result = replace(mark, Value::adopt(flow, result));
  return flow_.surveying() && is_number(result) ? unknown(result.kind) : result;
}

void Evaluator::decide_overwrite(const Expression& expression, std::vector<ty_value>& arguments,
                                 std::size_t mark) {
  const int position = expression.routine->find("overwrite");
  if (position <= 0 || !is_object(arguments[0])) return;
  ty_value& flag = arguments[position];
  if (flag.kind == TY_NONE) {
    // A routine whose default is `none` loses something by overwriting, so only the caller may ask for it.
    const bool inferable = expression.routine->parameters[position].kind == Parameter::Kind::boolean;
    if (inferable && exclusive(arguments[0])) flag = integer_value(1);
    return;
  }
  if (flag.kind == TY_TEXT) return;  // the routine refuses it
  if (!truth(flag)) return;
  const Expression* first =
      &expression.operands[std::ranges::find(expression.positions, 0) - expression.positions.begin()];
  for (std::size_t i = mark; i < temporaries_.size(); ++i) {
    const Temporary& given = temporaries_[i];
    if (given.variable != first) continue;
    variables_.clear(first->slot, "was given up to overwrite=true", runtime_.line);
    if (given.use.empty()) continue;
    variables_.note_given_up(given.use);
    runtime_.consumed(given.use);
  }
  // Tiles that are also another argument, or part of a record, must survive. The routine then makes its copy.
  flag = integer_value(exclusive(arguments[0]) ? 1 : 0);
}

bool Evaluator::exclusive(const ty_value& value) const {
  return std::ranges::all_of(arrays_in(flow_.raw(), value), [&](const ty_array* array) {
    std::ptrdiff_t references = 0;
    for (const Temporary& temporary : temporaries_)
      references += std::ranges::count(arrays_in(flow_.raw(), temporary.value.raw()), array);
    return references == 1 && !variables_.held(array);
  });
}

ty_value Evaluator::replace(std::size_t mark, Value value) {
  temporaries_.resize(mark);
  if (value.empty() || value.is_number()) return value.raw();
  return temporaries_.emplace_back(Temporary{.value = std::move(value)}).value.raw();
}

Value Evaluator::unshared(const Value& value, const std::function<bool(const ty_array*)>& shared) {
  std::set<const ty_array*> seen;
  bool copied = false;
  const auto own = [&](const Value& part) {
    if (!part.is_array() || (seen.insert(part.raw().as.array).second && !shared(part.raw().as.array)))
      return part;
    copied = routine_ran_ = true;
    const Array array = part.array();
    if (array.type() != ElementType::packed) return flow_.invoke("builtin.copy", {part});
    // No routine takes such an array by itself.
    static constinit const Kernel kernel("builtin.compressed_copy");
    const Array copy = flow_.create(array.spec());
    Loop stored{.i = {0, array.tile_rows()}, .j = {0, array.tile_cols()}};
    if (array.structure() == Structure::lower) stored.least_gap = 0;
    flow_.call_each(stored, kernel, array(kI, kJ), copy(kI, kJ));
    return Value(copy);
  };
  if (!value.is_record()) return own(value);
  auto fields = value.record().fields();
  for (auto& field : fields) field.second = own(field.second);
  if (!copied) return value;
  Record record = flow_.record(std::string(value.record().kind()));
  for (const auto& [name, field] : fields) record.set(name, field);
  return record;
}

}  // namespace tileyard::workflow
