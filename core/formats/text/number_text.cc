#include "core/formats/text/number_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

namespace tileyard {
namespace {

using fast_float::chars_format;

template <class R>
std::optional<R> parse_as(std::string_view text, chars_format format, char decimal_mark) {
  R value = 0;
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

template <class R>
std::optional<R> parse_floating(std::string_view text, char decimal_mark) {
  if (const std::optional<R> value = parse_as<R>(text, chars_format::general, decimal_mark)) return value;
  if (!has_fortran_exponent(text, decimal_mark)) return std::nullopt;
  return parse_as<R>(text, chars_format::fortran, decimal_mark);
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

template <class T>
std::optional<T> parse_digits(std::string_view text) {
  if (!is_integer_text(text)) return std::nullopt;
  T value = 0;
  const char* first = text.data() + (text[0] == '+' ? 1 : 0);
  if (std::from_chars(first, text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

// Any spelling of a whole number, such as 3e10 or 12.0, by its digits and not by way of a double.
std::optional<std::int64_t> parse_whole(std::string_view text, char decimal_mark) {
  if (is_integer_text(text)) return parse_digits<std::int64_t>(text);
  const std::optional<double> rough = parse_real(text, decimal_mark);
  if (!rough || std::isnan(*rough) || std::abs(*rough) > 0x1p63) return std::nullopt;
  const std::string_view number = without_sign(text);
  const std::size_t end = std::min(number.find_first_of("eEdD+-"), number.size());
  std::string digits(number.substr(0, end));
  const std::size_t before_mark = std::min(digits.find(decimal_mark), digits.size());
  digits.erase(before_mark, 1);
  const std::size_t last = digits.find_last_not_of('0');
  if (last == std::string::npos) return 0;

  std::string_view exponent = number.substr(end);
  if (!exponent.empty() && absl::ascii_isalpha(exponent[0])) exponent.remove_prefix(1);
  const std::optional<std::int32_t> shift = exponent.empty() ? 0 : parse_digits<std::int32_t>(exponent);
  const Index length = static_cast<Index>(before_mark) + shift.value_or(0);
  if (!shift || static_cast<Index>(last) >= length) return std::nullopt;
  digits.resize(length, '0');
  return parse_digits<std::int64_t>(text.starts_with('-') ? "-" + digits : digits);
}

// Whether `text` is an integer, and `value`, which was parsed from it, is another.
template <class R>
bool rounds_integer(std::string_view text, R value) {
  constexpr auto first_doubtful = static_cast<R>(Index{1} << std::numeric_limits<R>::digits);
  if (std::abs(value) < first_doubtful || !is_integer_text(text)) return false;
  std::array<char, std::numeric_limits<R>::max_exponent10 + 2> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), std::abs(value), std::chars_format::fixed, 0).ptr;
  return text.substr(text.find_first_not_of("+-0")) != std::string_view(digits.begin(), end);
}

template <class R>
std::optional<R> parse_part(std::string_view text, const ElementParser& parser) {
  if constexpr (std::is_integral_v<R>) {
    const std::optional<std::int64_t> whole = parse_whole(text, parser.decimal_mark);
    if (!whole || *whole < std::int64_t{std::numeric_limits<R>::min()} ||
        *whole > std::int64_t{std::numeric_limits<R>::max()}) {
      return std::nullopt;
    }
    return static_cast<R>(*whole);
  } else {
    const std::optional<R> value = parse_floating<R>(text, parser.decimal_mark);
    return value && (parser.all_real || !rounds_integer(text, *value)) ? value : std::nullopt;
  }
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
  return parse_floating<double>(text, decimal_mark);
}

std::optional<Complex> parse_complex(std::string_view text, char decimal_mark) {
  const NumberText parts = NumberText::split(text);
  const std::optional<double> real = parse_real(parts.real, decimal_mark);
  const std::optional<double> imaginary = parse_real(parts.imaginary, decimal_mark);
  if (!real || !imaginary) return std::nullopt;
  return Complex(*real, *imaginary);
}

NumberText NumberText::split(std::string_view text) {
  if (text.starts_with('(') && (text.ends_with("j)") || text.ends_with("i)"))) {
    text = text.substr(1, text.size() - 2);
  }
  if (!text.ends_with('j') && !text.ends_with('i')) return {text};
  text.remove_suffix(1);
  // The imaginary part starts at the last sign that is not an exponent's.
  std::size_t sign = text.find_last_of("+-");
  if (sign != std::string_view::npos && sign > 1 && text.find_first_of("eEdD", sign - 1) == sign - 1) {
    sign = text.find_last_of("+-", sign - 1);
  }
  if (sign == std::string_view::npos || sign == 0) return {"0", text};
  return {text.substr(0, sign), text.substr(sign)};
}

bool is_integer_text(std::string_view text) {
  text = without_sign(text);
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

bool is_rounded_integer(std::string_view text) {
  return text.size() > std::numeric_limits<double>::digits10 &&
         rounds_integer(text, parse_real(text).value_or(0));
}

bool ElementParser::parse(const NumberText& text, void* element) const {
  return with_any_type(type, [&]<class T>() {
    using R = Real<T>;
    const std::optional<R> real = parse_part<R>(text.real, *this);
    std::optional<R> imaginary = R{};
    if (text.imaginary != "0") {
      if constexpr (is_complex(type_of<T>))
        imaginary = parse_part<R>(text.imaginary, *this);
      else if (parse_real(text.imaginary, decimal_mark) != 0.0)
        return false;
    }
    if (!real || !imaginary) return false;
    const std::array<R, 2> parts = {*real, *imaginary};
    std::memcpy(element, parts.data(), sizeof(T));
    return true;
  });
}

std::string ElementParser::misfit(const NumberText& text) const {
  const std::optional<double> real = parse_real(text.real, decimal_mark);
  const std::optional<double> imaginary = parse_real(text.imaginary, decimal_mark);
  if (!real || !imaginary) return "";
  const std::string start = absl::StrCat(" does not fit in ", name_of(type), ". ");
  for (const ElementType wider : {ElementType::float64, ElementType::complex128, ElementType::int64}) {
    // These two are what a file gets unasked, and then some other number rules out int64.
    if (wider == ElementType::int64 && (type == ElementType::float64 || is_complex(type))) break;
    if (Complex room; ElementParser{wider, decimal_mark, all_real}.parse(text, &room))
      return absl::StrCat(start, "Read it as ", name_of(wider),
                          ", and convert it afterwards if it may change.");
  }
  return start +
         "Write it as a real number if it may be rounded, or keep integers that int64 holds in a file of "
         "their own.";
}

void append_number(std::string& text, double value) { append_shortest(text, value); }
void append_number(std::string& text, float value) { append_shortest(text, value); }
void append_number(std::string& text, std::int64_t value) { append_shortest(text, value); }

}  // namespace tileyard
