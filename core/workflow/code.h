// A compiled workflow: names are slots, functions are signatures, and arguments know their positions.
#pragma once

#include <tileyard/value.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/signature/signature.h"
#include "core/workflow/arithmetic.h"
#include "core/workflow/size_limits.h"

namespace tileyard::workflow {

// The first slots are fixed. Parameters follow them, and then arrays and variables.
using Slot = std::int32_t;
inline constexpr Slot kZeroSlot = 0;       // always the integer 0
inline constexpr Slot kEmptySlot = 1;      // never has a value
inline constexpr Slot kFirstLoopSlot = 2;  // one for each depth
inline constexpr Slot kFirstNamedSlot = kFirstLoopSlot + kMaxStepNesting;

struct Expression {
  enum class Kind : std::uint8_t { constant, variable, operation, field, call };

  // If `slot` holds an integer, the value is that plus `offset`. Most indices have this form.
  Slot slot = kEmptySlot;
  Index offset = 0;

  Kind kind = Kind::constant;
  Op op = Op::add;
  bool invariant = true;               // depends on constants and parameters alone
  bool last_use = false;               // of a variable: nothing reads its value after this
  Index ty_array::* extent = nullptr;  // of a field that arrays have
  const Signature* routine = nullptr;  // of a call, and of an operation if arrays have it too
  std::vector<Expression> operands;    // in the order of evaluation
  std::vector<int> positions;          // of each operand among the routine's parameters
  Value constant;
  std::string name;  // of a variable or a field

  // See fusion.h.
  const Signature* evaluate = nullptr;  // of an elementwise function: the routine that takes formulas
  bool fused = false;                   // it may be left for the formula of the function that takes it
  int formula_operands = 1;
};

struct TileArgument {
  struct Axis {
    Expression begin;
    std::optional<Expression> end;  // of a range
  };

  Slot array = kEmptySlot;
  int position = 0;
  int indices = 0;  // none for a whole array, and one for a single column of tiles
  Axis row, col;
};

struct ScalarArgument {
  int position = 0;
  Expression value;
};

struct TileCall {
  const Signature* kernel = nullptr;
  std::vector<TileArgument> tiles;
  std::vector<ScalarArgument> invariant, varying;
  std::optional<Expression> priority;
  std::optional<TileArgument> place;
};

struct Instruction {
  enum class Kind : std::uint8_t {
    tile_call,  // Code::tile_calls[call]
    evaluate,   // operands[0], for its effects
    assign,     // operands[0] to targets[0]
    loop,       // `counter` from operands[0] to operands[1] by operands[2]
    branch,     // on operands[0]
    repeat,     // at most operands[0] times; every operands[1] times test operands[2], if there is one
    swap,       // both targets
    free,       // every target
    fence,
    save  // operands[0] to the path that the other operands spell, each padded with zeros to its width
  };

  Kind kind = Kind::fence;
  std::int32_t line = 0;
  std::size_t call = 0;
  std::vector<Slot> dead;  // variables that nothing reads after this step
  Slot counter = kEmptySlot;
  bool steerable = false;  // an outermost loop, or a repeat
  std::vector<Instruction> body, otherwise;
  std::vector<Expression> operands;
  std::vector<Slot> targets;  // of a compound step: all that it may assign
  std::vector<int> widths;
  std::string text;  // a loop's variable, or the condition of a repeat
};

// One of the workflow's `arrays`.
struct Source {
  enum class Kind : std::uint8_t { fill, file, data, use };

  Kind kind = Kind::fill;
  std::int32_t line = 0;
  Slot slot = kEmptySlot;
  std::string text;  // the fill's kind, the path, the bytes or the kept name
  ArraySpec spec;    // as far as it is known without evaluating anything
  std::optional<Expression> rows, tile, tile_width, seed;
  std::vector<Expression> cols;  // every extent after the first
  std::optional<ElementType> type;
  std::optional<Structure> structure;
  std::optional<Distribution> distribution;
  bool consume = false;
  bool written = false;  // the steps may write these tiles, or give them up
  bool unused = false;

  bool has_layout() const { return tile || tile_width || structure || distribution || spec.grid_rows > 0; }
};

struct Destination {
  std::string key;
  std::int32_t line = 0;
  Expression value;
  std::string file, keep;
  bool reply = false;
  bool download = false;  // the client will write what is kept to a file
};

struct WorkflowParameter {
  Value value;
  bool sizes_arrays = false;  // so steering cannot change it
  bool counts = false;        // it stands in an index or in the bounds of a loop
  std::set<const Parameter*> passed_to;
};

struct Code {
  std::string name;
  std::string directory;  // at which relative paths start
  bool streamed = false;
  std::vector<std::string> names = std::vector<std::string>(kFirstNamedSlot);  // by slot
  std::vector<WorkflowParameter> parameters;                                   // from kFirstNamedSlot on
  std::vector<Source> sources;  // each after those that it refers to
  std::vector<Instruction> steps;
  std::vector<TileCall> tile_calls;
  std::vector<Destination> destinations;
  std::set<std::string> written;

  Slot first_variable() const { return kFirstNamedSlot + static_cast<Slot>(parameters.size()); }
  // kEmptySlot if no parameter has this name.
  Slot find_parameter(std::string_view parameter) const {
    const auto first = names.begin() + kFirstNamedSlot;
    const auto last = names.begin() + first_variable();
    const auto found = std::lower_bound(first, last, parameter);
    return found != last && *found == parameter ? static_cast<Slot>(found - names.begin()) : kEmptySlot;
  }
};

// Calls visit(expression) for the expression and for each of its parts.
template <class Visit>
void walk(const Expression& expression, const Visit& visit) {
  visit(expression);
  for (const Expression& operand : expression.operands) walk(operand, visit);
}

// Parameter::coerce, which here also takes 1e6 for an integer. Throws an invalid-input Error.
inline void coerce_argument(const Signature& function, int position, ty_value& value) {
  const Parameter& parameter = function.parameters[position];
  if (parameter.kind == Parameter::Kind::integer) make_integer(value);
  if (!parameter.coerce(value)) throw invalid_input(function.name, ": ", parameter.complaint(value));
}

}  // namespace tileyard::workflow
