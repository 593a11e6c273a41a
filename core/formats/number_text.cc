#include "core/formats/number_text.h"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace tileyard {
namespace {

using fast_float::chars_format;

std::optional<double> parse_as(std::string_view text, chars_format format, char decimal_mark) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(
      text.data(), text.data() + text.size(), value,
      fast_float::parse_options(format | chars_format::allow_leading_plus, decimal_mark));
  const bool underflow = error == std::errc::result_out_of_range && value == 0;
  if ((error != std::errc() && !underflow) || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Fortran leaves out the letter only before an exponent of three digits, as in 0.1-100. Taking any sign for
// an exponent would turn the month 2024-01 into a number.
bool has_fortran_exponent(std::string_view text, char decimal_mark) {
  if (text.find_first_of("dD") != std::string_view::npos) return true;
  return text.find(decimal_mark) != std::string_view::npos && text.size() > 4 &&
         text.find_last_of("+-") == text.size() - 4;
}

template <class T>
void append_shortest(std::string& text, T value) {
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  text.append(digits.begin(), end);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::none_of(digits.begin(), end, [](char c) { return c == '.' || c >= 'a'; })) text += ".0";
  }
}

}  // namespace

std::optional<double> parse_real(std::string_view text, char decimal_mark) {
  if (const std::optional<double> value = parse_as(text, chars_format::general, decimal_mark)) return value;
  if (!has_fortran_exponent(text, decimal_mark)) return std::nullopt;
  return parse_as(text, chars_format::fortran, decimal_mark);
}

std::optional<Complex> parse_complex(std::string_view text, char decimal_mark) {
  if (text.starts_with('(') && (text.ends_with("j)") || text.ends_with("i)"))) {
    text = text.substr(1, text.size() - 2);
  }
  if (!text.ends_with('j') && !text.ends_with('i')) return parse_real(text, decimal_mark);
  text.remove_suffix(1);
  // The imaginary part starts at the last sign that is not an exponent's.
  std::size_t sign = text.find_last_of("+-");
  if (sign != std::string_view::npos && sign > 1 && text.find_first_of("eEdD", sign - 1) == sign - 1) {
    sign = text.find_last_of("+-", sign - 1);
  }
  if (sign == std::string_view::npos) sign = 0;
  const std::optional<double> real = sign == 0 ? 0.0 : parse_real(text.substr(0, sign), decimal_mark);
  const std::optional<double> imaginary = parse_real(text.substr(sign), decimal_mark);
  if (!real || !imaginary) return std::nullopt;
  return Complex(*real, *imaginary);
}

void append_number(std::string& text, double value) { append_shortest(text, value); }
void append_number(std::string& text, float value) { append_shortest(text, value); }
void append_number(std::string& text, std::int64_t value) { append_shortest(text, value); }

}  // namespace tileyard
