#include "core/workflow/lexer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <cmath>

namespace tileyard::workflow {
namespace {

// A symbol comes before its prefixes.
constexpr std::array<std::string_view, 21> kSymbols = {
    "..", "//", "**", "<=", ">=", "==", "!=", "+", "-", "*", "/",
    "%",  "<",  ">",  "=",  "(",  ")",  "[",  "]", ",", "."};

bool is_word_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }
char at(std::string_view text, std::size_t i) { return i < text.size() ? text[i] : '\0'; }

std::size_t skip_digits(std::string_view text, std::size_t i) {
  while (absl::ascii_isdigit(at(text, i)) || (i > 0 && absl::ascii_isdigit(text[i - 1]) &&
                                              at(text, i) == '_' && absl::ascii_isdigit(at(text, i + 1)))) {
    ++i;
  }
  return i;
}

// The length of the unsigned number at the start of `text`, or 0. The dots of "1..5" are no part of it.
std::size_t number_length(std::string_view text) {
  if (!absl::ascii_isdigit(at(text, at(text, 0) == '.' ? 1 : 0))) return 0;
  std::size_t end = skip_digits(text, 0);
  if (at(text, end) == '.' && at(text, end + 1) != '.') end = skip_digits(text, end + 1);
  if (absl::ascii_tolower(at(text, end)) == 'e') {
    const std::size_t digits = end + (at(text, end + 1) == '-' || at(text, end + 1) == '+' ? 2 : 1);
    if (absl::ascii_isdigit(at(text, digits))) end = skip_digits(text, digits);
  }
  return at(text, end) == 'j' ? end + 1 : end;
}

// Empty if the number, which may have a sign, is out of range.
Value number_value(std::string_view spelling) {
  std::string digits = absl::StrReplaceAll(spelling, {{"_", ""}});
  if (digits.find_first_of(".eEj") == std::string::npos) {
    Index integer = 0;
    return absl::SimpleAtoi(digits, &integer) ? Value(integer) : Value();
  }
  const bool imaginary = digits.back() == 'j';
  if (imaginary) digits.pop_back();
  double real = 0;
  if (!absl::SimpleAtod(digits, &real) || std::isinf(real)) return {};
  return imaginary ? Value(Complex(0, real)) : Value(real);
}

std::size_t sign_length(std::string_view text) { return at(text, 0) == '-' || at(text, 0) == '+' ? 1 : 0; }

std::size_t signed_number_length(std::string_view text) {
  const std::size_t digits = number_length(text.substr(sign_length(text)));
  return digits == 0 ? 0 : sign_length(text) + digits;
}

Token quoted_text(std::string_view rest) {
  std::string text;
  for (std::size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == rest[0]) return {Token::Kind::literal, rest.substr(0, i + 1), text};
    if (rest[i] == '\0') throw invalid_input("a text cannot hold a null character");
    const char next = at(rest, i + 1);
    if (rest[i] == '\\' && (next == '\\' || next == '"' || next == '\'')) ++i;
    text += rest[i];
  }
  throw invalid_input("the text ", excerpt(rest), " has no closing quote");
}

Token next_token(std::string_view rest) {
  if (rest[0] == '"' || rest[0] == '\'') return quoted_text(rest);
  const std::size_t number = number_length(rest);
  std::size_t word = number;
  while (is_word_character(at(rest, word))) ++word;
  const std::string_view spelling = rest.substr(0, word);
  if (number > 0) {
    if (word > number) throw invalid_input(excerpt(spelling), " is neither a number nor a name");
    Value value = number_value(spelling);
    if (value.empty()) throw invalid_input("the number ", excerpt(spelling), " overflows 64 bits");
    return {Token::Kind::literal, spelling, std::move(value)};
  }
  if (word > 0) return {Token::Kind::name, spelling, {}};
  for (const std::string_view symbol : kSymbols) {
    if (rest.starts_with(symbol)) return {Token::Kind::symbol, rest.substr(0, symbol.size()), {}};
  }
  const char* advice = "";
  if (!absl::ascii_isascii(rest[0]))
    advice = "; outside quotes, only plain ASCII letters, signs and spaces can stand";
  if (rest[0] == '^') advice = "; a power is written **";
  if (rest[0] == ':') advice = "; a range is written A..B";
  if (rest[0] == '@') advice = "; a matrix product is written matmul(A, B)";
  if (rest[0] == '&' || rest[0] == '|' || rest[0] == '!') advice = "; conditions use and, or and not";
  throw invalid_input("unexpected character at ", excerpt(rest), advice);
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  while (!(text = absl::StripLeadingAsciiWhitespace(text)).empty()) {
    tokens.push_back(next_token(text));
    text.remove_prefix(tokens.back().spelling.size());
  }
  tokens.emplace_back();
  return tokens;
}

Value parameter_value(std::string_view text) {
  const std::string_view word = absl::StripAsciiWhitespace(text);
  if (absl::EqualsIgnoreCase(word, "true")) return true;
  if (absl::EqualsIgnoreCase(word, "false")) return false;
  if (word.substr(sign_length(word)) == "inf") return word[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  if (word == "nan") return std::nan("");
  const std::size_t length = signed_number_length(word);
  Value first = length > 0 ? number_value(word.substr(0, length)) : Value();
  if (first.empty()) return text;
  if (length == word.size()) return first;
  // A complex number, such as 1-2j.
  const std::string_view rest = word.substr(length);
  if (first.is_complex() || sign_length(rest) == 0 || signed_number_length(rest) != rest.size()) return text;
  const Value second = number_value(rest);
  return second.is_complex() ? Value(first.complex() + second.complex()) : Value(text);
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) && std::ranges::all_of(text, is_word_character);
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 80;
  std::string shown = "'";
  for (const char& c : text.substr(0, kLongest)) {
    shown += absl::ascii_isprint(c) ? std::string(1, c) : absl::CHexEscape(std::string_view(&c, 1));
  }
  return shown + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace tileyard::workflow
