#include "core/workflow/expression_compiler.h"

#include <cmath>
#include <numbers>

#include "core/signature/suggestion.h"
#include "core/workflow/fusion.h"
#include "core/workflow/lexer.h"

namespace tileyard::workflow {
namespace {

using Kind = Expression::Kind;

// A variable of the same name hides one of these.
std::optional<Value> named_constant(const std::string& word) {
  if (word == "true" || word == "True") return true;
  if (word == "false" || word == "False") return false;
  if (word == "none" || word == "None") return Value();
  if (word == "pi") return std::numbers::pi;
  if (word == "inf") return HUGE_VAL;
  if (word == "nan") return std::nan("");
  return std::nullopt;
}

Index ty_array::* extent_named(const std::string& field) {
  if (field == "rows") return &ty_array::rows;
  if (field == "cols") return &ty_array::cols;
  if (field == "tile_rows") return &ty_array::tile_rows;
  if (field == "tile_cols") return &ty_array::tile_cols;
  if (field == "tile_height") return &ty_array::tile_height;
  if (field == "tile_width") return &ty_array::tile_width;
  return nullptr;
}

const Operator* scalar_function(const std::string& name) {
  const auto found = std::ranges::find(operators(), name, &Operator::spelling);
  return found != operators().end() && is_function(found->op) ? &*found : nullptr;
}

// Gives `sum` the form of a slot and an offset, if it is a variable plus or minus a constant.
void linearize(Expression& sum) {
  const bool adds = sum.op == Op::add;
  if (!adds && sum.op != Op::subtract) return;
  const bool reversed = adds && sum.operands[0].slot == kZeroSlot;
  const Expression& base = sum.operands[reversed ? 1 : 0];
  const Expression& shift = sum.operands[reversed ? 0 : 1];
  if (base.kind == Kind::variable && shift.slot == kZeroSlot &&
      apply_to_integers(sum.op, 0, shift.offset, sum.offset)) {
    sum.slot = base.slot;
  }
}

std::vector<int> positions_of(const Signature& function, const std::vector<const Syntax*>& arguments) {
  std::vector<std::string_view> names;
  names.reserve(arguments.size());
  for (const Syntax* argument : arguments) names.emplace_back(argument->label);
  absl::StatusOr<std::vector<int>> positions = function.bind(names);
  if (!positions.ok()) throw invalid_input(positions.status().message());
  return *std::move(positions);
}

bool may_be_true(const Expression& flag) {
  return flag.kind != Kind::constant ||
         !(flag.constant.empty() || (flag.slot == kZeroSlot && flag.offset == 0));
}

}  // namespace

bool is_tile_call(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::call &&
         std::ranges::count(syntax.operands, Syntax::Kind::tiles, &Syntax::kind) > 0;
}

Expression constant(Value value) {
  if (value.is_integer()) return {.slot = kZeroSlot, .offset = value.integer(), .constant = std::move(value)};
  return {.constant = std::move(value)};
}

Expression ExpressionCompiler::value(const Syntax& syntax) {
  switch (syntax.kind) {
    case Syntax::Kind::literal:
      return constant(syntax.literal);
    case Syntax::Kind::name:
      return name(syntax.name);
    case Syntax::Kind::field:
      return field(syntax);
    case Syntax::Kind::call:
      return function_call(syntax);
    case Syntax::Kind::operation: {
      std::vector<Expression> operands;
      operands.reserve(syntax.operands.size());
      for (const Syntax& operand : syntax.operands) operands.push_back(value(operand));
      return operation(syntax.op, std::move(operands), Supplier::release);
    }
    default:
      throw invalid_input(syntax.name, "[...] is a tile, which only a kernel can take; element(", syntax.name,
                          ", row, col) gives a number");
  }
}

Expression ExpressionCompiler::count(const Syntax& syntax) {
  Expression result = value(syntax);
  walk(result, [&](const Expression& part) {
    if (WorkflowParameter* parameter = scope_.parameter(part.slot)) parameter->counts = true;
  });
  return result;
}

Expression ExpressionCompiler::name(const std::string& word) {
  if (std::optional<Value> known = scope_.knows(word) ? std::nullopt : named_constant(word))
    return constant(*std::move(known));
  const Slot slot = scope_.read(word);
  return {.slot = slot, .kind = Kind::variable, .invariant = scope_.parameter(slot) != nullptr, .name = word};
}

Expression ExpressionCompiler::operation(Op op, std::vector<Expression> operands, Supplier caller) const {
  if (op == Op::negate && operands[0].constant.is_number()) {
    const ty_value number = operands[0].constant.raw();
    return constant(Value::adopt(nullptr, apply(op, number, number)));
  }
  Expression result{.kind = Kind::operation,
                    .op = op,
                    .invariant = std::ranges::all_of(operands, &Expression::invariant),
                    .operands = std::move(operands)};
  const Signature* routine = find_function(functions_.routines, operator_of(op).routine, caller);
  if (routine != nullptr && routine->parameters.size() >= result.operands.size()) {
    result.routine = routine;
    result.positions = {0, 1};
  }
  linearize(result);
  plan_fusion(result, functions_);
  return result;
}

Expression ExpressionCompiler::field(const Syntax& syntax) {
  Expression result{
      .kind = Kind::field, .invariant = false, .extent = extent_named(syntax.name), .name = syntax.name};
  result.operands.push_back(value(syntax.operands[0]));
  return result;
}

Expression ExpressionCompiler::function_call(const Syntax& call) {
  if (is_tile_call(call) && functions_.kernels.contains(call.name)) {
    throw invalid_input("a call of ", call.name,
                        " on tiles works in place and has no result: make it a step of its own");
  }
  if (const Operator* function = scalar_function(call.name)) {
    const std::size_t given = call.operands.size();
    const bool positional = std::ranges::all_of(call.operands, &std::string::empty, &Syntax::label);
    if (positional && (is_unary(function->op) ? given == 1 : given >= 2 && given < kMaxExpressionDepth)) {
      // `sqrt(A)` names the routine sqrt, but `max(A, B)` does not name `maximum`.
      const Supplier caller = call.name == function->routine ? supplier_ : Supplier::release;
      // Pairwise, so that min and max of many numbers add little depth.
      const auto fold = [&](const auto& self, std::span<const Syntax> parts) -> Expression {
        std::vector<Expression> operands;
        const std::size_t half = (parts.size() + 1) / 2;
        for (const auto side : {parts.first(half), parts.subspan(half)}) {
          if (!side.empty()) operands.push_back(side.size() == 1 ? value(side[0]) : self(self, side));
        }
        return operation(function->op, std::move(operands), caller);
      };
      return fold(fold, call.operands);
    }
    if (!functions_.routines.contains(call.name)) {
      throw invalid_input(call.name, " takes ",
                          is_unary(function->op) ? "one argument" : "from 2 to 99 arguments",
                          ", without names");
    }
  }
  Expression result = routine_call(call);
  if (result.routine->result == Signature::Result::none) {
    throw invalid_input(call.name, " has no result: make it a step of its own");
  }
  return result;
}

Expression ExpressionCompiler::routine_call(const Syntax& call) {
  const Signature& routine = find(call.name, true);
  std::vector<const Syntax*> given;
  given.reserve(call.operands.size());
  for (const Syntax& operand : call.operands) given.push_back(&operand);
  Expression result{
      .kind = Kind::call, .invariant = false, .routine = &routine, .positions = positions_of(routine, given)};
  bool overwrites = false;
  for (std::size_t i = 0; i < given.size(); ++i) {
    result.operands.push_back(argument(*given[i], routine, result.positions[i]));
    if (result.positions[i] == routine.find("overwrite")) overwrites = may_be_true(result.operands[i]);
  }
  if (overwrites && in_tile_call_) {
    throw invalid_input(call.name, " cannot overwrite inside a call on tiles: make it a step of its own");
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Expression* root = &result.operands[i];
    const bool in_place = routine.parameters[result.positions[i]].written;
    while (in_place && root->kind == Kind::field) root = root->operands.data();
    if (root->kind == Kind::variable && (in_place || (overwrites && result.positions[i] == 0)))
      scope_.write(root->slot);
  }
  plan_fusion(result, functions_);
  return result;
}

Expression ExpressionCompiler::argument(const Syntax& syntax, const Signature& function, int position) {
  const Parameter& parameter = function.parameters[position];
  bool bare_word = false;
  if (syntax.kind == Syntax::Kind::name) {
    const bool takes_words =
        parameter.kind == Parameter::Kind::choice || parameter.kind == Parameter::Kind::text ||
        (parameter.kind == Parameter::Kind::any && parameter.default_text && !syntax.label.empty());
    bare_word = std::ranges::count(parameter.choices, syntax.name) > 0 ||
                (takes_words && !scope_.knows(syntax.name) && !named_constant(syntax.name));
  }
  Expression result = bare_word ? constant(syntax.name) : value(syntax);
  if (result.kind == Kind::constant) {
    ty_value raw = result.constant.raw();
    coerce_argument(function, position, raw);
    if (!result.constant.empty()) result = constant(Value::adopt(nullptr, raw));
  } else if (WorkflowParameter* passed = scope_.parameter(result.slot);
             passed != nullptr && result.kind == Kind::variable) {
    passed->passed_to.insert(&parameter);
  }
  return result;
}

TileCall ExpressionCompiler::tile_call(const Syntax& call) {
  TileCall result{.kernel = &find(call.name, false)};
  in_tile_call_ = true;
  std::vector<const Syntax*> given;
  for (const Syntax& operand : call.operands) {
    if ((operand.label == "priority" && result.priority) || (operand.label == "place" && result.place)) {
      throw invalid_input(call.name, " is given ", operand.label, " twice");
    }
    if (operand.label == "priority") {
      result.priority = count(operand);
    } else if (operand.label == "place") {
      if (operand.kind != Syntax::Kind::tiles)
        throw invalid_input("place must be a tile, as in place=A[i,j]");
      result.place = tiles(operand);
      if (result.place->row.end || result.place->col.end)
        throw invalid_input("place must be one tile, not a range");
    } else {
      given.push_back(&operand);
    }
  }
  const std::vector<int> positions = positions_of(*result.kernel, given);
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = result.kernel->parameters[positions[i]];
    const bool indexed = given[i]->kind == Syntax::Kind::tiles;
    if (!parameter.takes_tiles()) {
      if (indexed) throw invalid_input(call.name, ": ", parameter.complaint({TY_TILES, {}}));
      Expression scalar = argument(*given[i], *result.kernel, positions[i]);
      (scalar.invariant ? result.invariant : result.varying).push_back({positions[i], std::move(scalar)});
      continue;
    }
    const bool one_tile = parameter.kind == Parameter::Kind::tile;
    if (!indexed && (one_tile || given[i]->kind != Syntax::Kind::name)) {
      throw invalid_input(call.name, ": ", parameter.name, " must be ",
                          one_tile ? "a tile, such as A[i,j]" : "tiles, such as A[0..n, j]");
    }
    TileArgument& range = result.tiles.emplace_back(tiles(*given[i]));
    range.position = positions[i];
    if (one_tile && (range.row.end || range.col.end)) {
      throw invalid_input(call.name, ": ", parameter.name, " must be one tile, not a range");
    }
    if (parameter.written) scope_.write(range.array);
  }
  in_tile_call_ = false;
  return result;
}

TileArgument ExpressionCompiler::tiles(const Syntax& syntax) {
  const int indices = static_cast<int>(syntax.operands.size());
  if (indices > 2) throw invalid_input("a tile of ", syntax.name, " has two indices, not ", indices);
  return {.array = scope_.read_variable(syntax.name),
          .indices = indices,
          .row = indices > 0 ? axis(syntax.operands[0]) : TileArgument::Axis{constant(0), {}},
          .col = indices > 1 ? axis(syntax.operands[1]) : TileArgument::Axis{constant(0), {}}};
}

TileArgument::Axis ExpressionCompiler::axis(const Syntax& index) {
  if (index.kind != Syntax::Kind::range) return {count(index), {}};
  return {count(index.operands[0]), count(index.operands[1])};
}

const Signature& ExpressionCompiler::find(const std::string& written, bool routine) const {
  const auto& offered = routine ? functions_.routines : functions_.kernels;
  if (const Signature* found = find_function(offered, written, supplier_)) return *found;
  const std::string function(without_prefix(written));
  if (routine && functions_.kernels.contains(function)) {
    throw invalid_input(function, " is a kernel, so it takes tiles such as A[0,0], not whole arrays");
  }
  if (!routine && functions_.routines.contains(function)) {
    throw invalid_input(function, " is a routine, so it takes whole arrays, not tiles");
  }
  std::vector<std::string> known;
  if (routine) {
    known = {"swap", "free", "save", "fence"};
    for (const Operator& candidate : operators()) {
      if (is_function(candidate.op) && !offered.contains(candidate.spelling))
        known.emplace_back(candidate.spelling);
    }
  }
  for (const auto& entry : offered) known.push_back(entry.first);
  const std::string advice = suggestion(function, known);
  throw invalid_input("unknown ", routine ? "routine " : "kernel ", excerpt(function),
                      advice.empty() ? "; `tileyard kernels` lists them, and --plugin adds more" : advice);
}

}  // namespace tileyard::workflow
