#include "core/workflow/arithmetic.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/workflow/lexer.h"

namespace tileyard::workflow {
namespace {

constexpr auto kOperators = std::to_array<Operator>({{Op::add, "+", "add"},
                                                     {Op::subtract, "-", "subtract"},
                                                     {Op::multiply, "*", "multiply"},
                                                     {Op::divide, "/", "divide"},
                                                     {Op::floor_divide, "//", "floor_divide"},
                                                     {Op::modulo, "%", "remainder"},
                                                     {Op::power, "**", "power"},
                                                     {Op::min, "min", "minimum"},
                                                     {Op::max, "max", "maximum"},
                                                     {Op::less, "<", "less"},
                                                     {Op::less_equal, "<=", "less_equal"},
                                                     {Op::greater, ">", "greater"},
                                                     {Op::greater_equal, ">=", "greater_equal"},
                                                     {Op::equal, "==", "equal"},
                                                     {Op::not_equal, "!=", "not_equal"},
                                                     {Op::logical_and, "and", "logical_and"},
                                                     {Op::logical_or, "or", "logical_or"},
                                                     {Op::logical_not, "not", "logical_not"},
                                                     {Op::negate, "-", "negative"},
                                                     {Op::abs, "abs", "abs"},
                                                     {Op::sqrt, "sqrt", "sqrt"},
                                                     {Op::exp, "exp", "exp"},
                                                     {Op::log, "log", "log"},
                                                     {Op::log2, "log2", "log2"},
                                                     {Op::log10, "log10", "log10"},
                                                     {Op::sin, "sin", "sin"},
                                                     {Op::cos, "cos", "cos"},
                                                     {Op::tanh, "tanh", "tanh"},
                                                     {Op::floor, "floor", "floor"},
                                                     {Op::ceil, "ceil", "ceil"},
                                                     {Op::real, "real", "real"},
                                                     {Op::imag, "imag", "imag"},
                                                     {Op::conj, "conj", "conj"}});
static_assert(std::ranges::is_sorted(kOperators, {}, &Operator::op) &&
              kOperators.size() == static_cast<std::size_t>(Op::conj) + 1);

ty_value real_value(double x) { return {TY_REAL, {.number = {x, 0}}}; }
ty_value complex_value(Complex z) { return {TY_COMPLEX, {.number = {z.real(), z.imag()}}}; }
ty_value truth_value(bool holds) { return integer_value(holds ? 1 : 0); }

double real_part(const ty_value& x) {
  return x.kind == TY_INTEGER ? static_cast<double>(x.as.integer) : x.as.number[0];
}
Complex as_complex(const ty_value& x) { return {real_part(x), x.kind == TY_COMPLEX ? x.as.number[1] : 0}; }

// An operation on its way, which can spell itself out when it fails.
struct Operation {
  Op op;
  const ty_value& a;
  const ty_value& b;

  [[noreturn]] void fail(const char* cause) const {
    const std::string_view spelling = operator_of(op).spelling;
    if (is_unary(op)) throw invalid_input(cause, " in ", spelling, "(", format(a), ")");
    if (is_function(op)) throw invalid_input(cause, " in ", spelling, "(", format(a), ", ", format(b), ")");
    throw invalid_input(cause, " in ", format(a), " ", spelling, " ", format(b));
  }

  // For the functions that have no value somewhere, or that grow fast.
  ty_value checked(double result) const {
    if (std::isfinite(real_part(a)) && std::isfinite(real_part(b))) {
      if (std::isnan(result)) fail("no real result");
      if (std::isinf(result) && real_part(a) != 0) fail("overflow");
    }
    return real_value(result);
  }
};

ty_value integer_power(const Operation& operation) {
  Index base = operation.a.as.integer;
  Index result = 1;
  for (Index exponent = operation.b.as.integer; exponent > 0; exponent /= 2) {
    if ((exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) ||
        (exponent > 1 && __builtin_mul_overflow(base, base, &base))) {
      operation.fail("integer overflow");
    }
  }
  return integer_value(result);
}

double floored_remainder(double x, double y) {
  const double remainder = std::fmod(x, y);
  return remainder != 0 && (remainder < 0) != (y < 0) ? remainder + y : remainder;
}

ty_value on_reals(const Operation& operation) {
  const double x = real_part(operation.a);
  const double y = real_part(operation.b);
  switch (operation.op) {
    case Op::add:
      return real_value(x + y);
    case Op::subtract:
      return real_value(x - y);
    case Op::multiply:
      return real_value(x * y);
    case Op::divide:
      return real_value(x / y);
    case Op::floor_divide:
      return real_value(std::round((x - floored_remainder(x, y)) / y));
    case Op::modulo:
      return real_value(floored_remainder(x, y));
    case Op::power:
      return operation.checked(std::pow(x, y));
    // A NaN must not be lost on its way to a convergence test.
    case Op::min:
      return x <= y || std::isnan(x) ? operation.a : operation.b;
    case Op::max:
      return x >= y || std::isnan(x) ? operation.a : operation.b;
    case Op::less:
      return truth_value(x < y);
    case Op::less_equal:
      return truth_value(x <= y);
    case Op::greater:
      return truth_value(x > y);
    case Op::greater_equal:
      return truth_value(x >= y);
    case Op::equal:
      return truth_value(x == y);
    case Op::not_equal:
      return truth_value(x != y);
    case Op::negate:
      return real_value(-x);
    case Op::abs:
      return real_value(std::abs(x));
    case Op::sqrt:
      return operation.checked(std::sqrt(x));
    case Op::exp:
      return operation.checked(std::exp(x));
    case Op::log:
      return operation.checked(std::log(x));
    case Op::log2:
      return operation.checked(std::log2(x));
    case Op::log10:
      return operation.checked(std::log10(x));
    case Op::sin:
      return real_value(std::sin(x));
    case Op::cos:
      return real_value(std::cos(x));
    case Op::tanh:
      return real_value(std::tanh(x));
    case Op::floor:
    case Op::ceil: {
      ty_value whole = real_value(operation.op == Op::floor ? std::floor(x) : std::ceil(x));
      if (!make_integer(whole)) operation.fail("integer overflow");
      return whole;
    }
    case Op::imag:
      return real_value(0);
    default:
      return operation.a;  // real and conj
  }
}

ty_value on_integers(const Operation& operation) {
  const Index a = operation.a.as.integer;
  if (Index result = 0; apply_to_integers(operation.op, a, operation.b.as.integer, result))
    return integer_value(result);
  switch (operation.op) {
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::floor_divide:
    case Op::negate:
      operation.fail("integer overflow");
    case Op::power:
      return operation.b.as.integer >= 0 ? integer_power(operation) : on_reals(operation);
    case Op::abs:
      if (a == std::numeric_limits<Index>::min()) operation.fail("integer overflow");
      return integer_value(std::abs(a));
    case Op::floor:
    case Op::ceil:
      return operation.a;
    default:
      return on_reals(operation);
  }
}

ty_value on_complex(const Operation& operation) {
  const Complex x = as_complex(operation.a);
  const Complex y = as_complex(operation.b);
  switch (operation.op) {
    case Op::add:
      return complex_value(x + y);
    case Op::subtract:
      return complex_value(x - y);
    case Op::multiply:
      return complex_value(x * y);
    case Op::divide:
      return complex_value(x / y);
    case Op::power:
      return complex_value(y == 0.0 ? 1 : std::pow(x, y));
    case Op::equal:
      return truth_value(x == y);
    case Op::not_equal:
      return truth_value(x != y);
    case Op::negate:
      return complex_value(-x);
    case Op::abs:
      return real_value(std::abs(x));
    case Op::sqrt:
      return complex_value(std::sqrt(x));
    case Op::exp:
      return complex_value(std::exp(x));
    case Op::log:
      return complex_value(std::log(x));
    case Op::sin:
      return complex_value(std::sin(x));
    case Op::cos:
      return complex_value(std::cos(x));
    case Op::tanh:
      return complex_value(std::tanh(x));
    case Op::real:
      return real_value(x.real());
    case Op::imag:
      return real_value(x.imag());
    case Op::conj:
      return complex_value(std::conj(x));
    default:
      operation.fail("a complex number cannot stand");
  }
}

ty_value on_unknown(Op op, const ty_value& a, const ty_value& b) {
  const std::int32_t widest = std::max(likely_kind(a), likely_kind(b));
  if ((op >= Op::less && op <= Op::logical_not) || op == Op::floor || op == Op::ceil)
    return unknown(TY_INTEGER);
  if (widest == TY_COMPLEX && (op == Op::abs || op == Op::real || op == Op::imag)) return unknown(TY_REAL);
  return unknown(op == Op::divide || op > Op::abs ? std::max<std::int32_t>(widest, TY_REAL) : widest);
}

// The shortest text that reads back as the same number.
std::string format_real(double x) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), x).ptr};
}

}  // namespace

std::span<const Operator> operators() { return kOperators; }

ty_value apply(Op op, const ty_value& a, const ty_value& b) {
  if (a.kind == kUnknown || b.kind == kUnknown) return on_unknown(op, a, b);
  if (a.kind == TY_TEXT && b.kind == TY_TEXT && (op == Op::equal || op == Op::not_equal)) {
    return truth_value((std::strcmp(a.as.text, b.as.text) == 0) == (op == Op::equal));
  }
  if (!is_number(a) || !is_number(b)) {
    throw invalid_input("'", operator_of(op).spelling, "' needs ", is_unary(op) ? "a number" : "numbers",
                        ", not ", describe(is_number(a) ? b : a));
  }
  if (op == Op::logical_not) return truth_value(!truth(a));
  if (op == Op::logical_and) return truth_value(truth(a) && truth(b));
  if (op == Op::logical_or) return truth_value(truth(a) || truth(b));
  const Operation operation{op, a, b};
  const bool divides = op == Op::divide || op == Op::floor_divide || op == Op::modulo;
  if ((divides && !truth(b)) || (op == Op::power && !truth(a) && real_part(b) < 0))
    operation.fail("division by zero");
  if (a.kind == TY_COMPLEX || b.kind == TY_COMPLEX) return on_complex(operation);
  return a.kind == TY_INTEGER && b.kind == TY_INTEGER ? on_integers(operation) : on_reals(operation);
}

bool truth(const ty_value& value) {
  if (!is_number(value))
    throw invalid_input("a condition must be a comparison or a number, not ", describe(value));
  return as_complex(value) != 0.0;
}

bool make_integer(ty_value& value) {
  if (value.kind == TY_REAL) {
    const double x = value.as.number[0];
    if (x == std::floor(x) && x >= -0x1p63 && x < 0x1p63) value = integer_value(static_cast<Index>(x));
  }
  return value.kind == TY_INTEGER;
}

std::string format(const ty_value& value) {
  if (value.kind == TY_INTEGER) return std::to_string(value.as.integer);
  if (value.kind == TY_REAL) return format_real(value.as.number[0]);
  if (value.kind == TY_TEXT) return value.as.text;
  if (value.kind != TY_COMPLEX) return "?";
  return concat(format_real(value.as.number[0]), std::signbit(value.as.number[1]) ? "" : "+",
                format_real(value.as.number[1]), "j");
}

std::string describe(const ty_value& value) {
  if (value.kind == TY_TEXT) return "the text " + excerpt(value.as.text);
  if (value.kind == TY_ARRAY) return "an array";
  if (value.kind == TY_RECORD) return "a record";
  return value.kind == TY_NONE ? "none" : format(value);
}

}  // namespace tileyard::workflow
