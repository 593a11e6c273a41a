// The grammar of steps and expressions. Each function throws an invalid-input Error that quotes the text.
//
//   statement   [NAME =] expression
//   loop        NAME in expression .. expression [by expression]
//   expression  Python's, from loosest to tightest: or, and, not, comparisons, + -, * / // %, unary -, **
//   primary     number, text, NAME, (expression), call, NAME[indices], primary.NAME
//   call        [builtin. | user.]NAME(arguments)
//   argument    [NAME =] expression
//   index       expression [.. expression]
#pragma once

#include <tileyard/value.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/workflow/arithmetic.h"

namespace tileyard::workflow {

// An expression whose names mean nothing yet.
struct Syntax {
  enum class Kind : std::uint8_t { literal, name, operation, field, call, tiles, range };

  Kind kind = Kind::literal;
  Op op = Op::add;
  int height = 1;
  Value literal;
  std::string name;   // of a variable, a field, a function or an indexed array
  std::string label;  // what stands before "=": a parameter's name, or the target of a statement
  std::vector<Syntax> operands;
};

struct LoopSyntax {
  std::string variable;
  Syntax begin, end, step;
};

Syntax parse_expression(std::string_view text);
Syntax parse_statement(std::string_view text);
LoopSyntax parse_loop(std::string_view text);

bool is_keyword(std::string_view word);

}  // namespace tileyard::workflow
