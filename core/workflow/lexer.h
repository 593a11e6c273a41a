// Cuts an expression or a call into tokens.
#pragma once

#include <tileyard/value.h>

#include <string>
#include <string_view>
#include <vector>

namespace tileyard::workflow {

struct Token {
  enum class Kind : std::uint8_t { end, literal, name, symbol };

  Kind kind = Kind::end;
  std::string_view spelling;
  Value value;  // of a literal
};

// The tokens point into `text`, and the last is an `end`. Throws an invalid-input Error.
std::vector<Token> tokenize(std::string_view text);

// What a parameter's text means: a number if all of it is one (with true and false as 1 and 0), else itself.
Value parameter_value(std::string_view text);

bool is_identifier(std::string_view text);

// The user's text in quotes, cut short if it is long, and safe to print on one line.
std::string excerpt(std::string_view text);

}  // namespace tileyard::workflow
