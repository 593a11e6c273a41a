// The operators and scalar functions of expressions. They follow Python, with integers of 64 bits.
#pragma once

#include <tileyard/types.h>

#include <algorithm>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace tileyard::workflow {

enum class Op : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  power,
  min,
  max,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  logical_and,
  logical_or,
  // The rest take one operand.
  logical_not,
  negate,
  abs,
  sqrt,
  exp,
  log,
  log2,
  log10,
  sin,
  cos,
  tanh,
  floor,
  ceil,
  real,
  imag,
  conj
};

struct Operator {
  Op op;
  std::string_view spelling;
  std::string_view routine;  // does the same for arrays
};

std::span<const Operator> operators();
inline const Operator& operator_of(Op op) { return operators()[static_cast<std::size_t>(op)]; }
constexpr bool is_unary(Op op) { return op >= Op::logical_not; }
constexpr bool is_function(Op op) { return op == Op::min || op == Op::max || op >= Op::abs; }

// In a survey, one more kind of value: something that only the real job can know. It remembers the kind that
// it is likely to have.
inline constexpr std::int32_t kUnknown = -1;
inline ty_value unknown(std::int32_t likely_kind) { return {kUnknown, {.integer = likely_kind}}; }
inline std::int32_t likely_kind(const ty_value& value) {
  return value.kind == kUnknown ? static_cast<std::int32_t>(value.as.integer) : value.kind;
}

inline ty_value integer_value(Index integer) { return {TY_INTEGER, {.integer = integer}}; }
inline bool is_number(const ty_value& value) { return value.kind >= TY_INTEGER && value.kind <= TY_COMPLEX; }
inline bool is_object(const ty_value& value) { return value.kind == TY_ARRAY || value.kind == TY_RECORD; }

// The fast path. False if the result is no integer, overflows or is undefined; `apply` then says which.
inline bool apply_to_integers(Op op, Index a, Index b, Index& result) {
  switch (op) {
    case Op::add:
      return !__builtin_add_overflow(a, b, &result);
    case Op::subtract:
      return !__builtin_sub_overflow(a, b, &result);
    case Op::multiply:
      return !__builtin_mul_overflow(a, b, &result);
    case Op::negate:
      return !__builtin_sub_overflow(0, a, &result);
    case Op::floor_divide:
      if (b == 0 || (b == -1 && a == std::numeric_limits<Index>::min())) return false;
      result = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
      return true;
    case Op::modulo:
      if (b == 0) return false;
      result = b == -1 ? 0 : a % b;
      if (result != 0 && (result < 0) != (b < 0)) result += b;
      return true;
    case Op::min:
      result = std::min(a, b);
      return true;
    case Op::max:
      result = std::max(a, b);
      return true;
    case Op::less:
      result = a < b ? 1 : 0;
      return true;
    case Op::less_equal:
      result = a <= b ? 1 : 0;
      return true;
    case Op::greater:
      result = a > b ? 1 : 0;
      return true;
    case Op::greater_equal:
      result = a >= b ? 1 : 0;
      return true;
    case Op::equal:
      result = a == b ? 1 : 0;
      return true;
    case Op::not_equal:
      result = a != b ? 1 : 0;
      return true;
    case Op::logical_and:
      result = a != 0 && b != 0 ? 1 : 0;
      return true;
    case Op::logical_or:
      result = a != 0 || b != 0 ? 1 : 0;
      return true;
    case Op::logical_not:
      result = a == 0 ? 1 : 0;
      return true;
    default:
      return false;
  }
}

// A unary operator takes its operand twice. An unknown operand gives an unknown result. Throws an
// invalid-input Error on overflow, on division by zero and for operands of the wrong kind.
ty_value apply(Op op, const ty_value& a, const ty_value& b);

// Whether a number is not zero. Throws for anything else.
bool truth(const ty_value& value);

// Turns a real number that is whole, such as 1e6, into an integer. True if `value` is an integer now.
bool make_integer(ty_value& value);

// As it would be typed: 3, 0.5, 1+2j, or the text itself.
std::string format(const ty_value& value);
// For messages: 0.5, the text 'x', an array.
std::string describe(const ty_value& value);

}  // namespace tileyard::workflow
