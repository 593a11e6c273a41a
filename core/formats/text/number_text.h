// Numbers as text files spell them.
#pragma once

#include <tileyard/types.h>

#include <optional>
#include <string>
#include <string_view>

namespace tileyard {

// The whole of `text`, as C, Python or Fortran prints a number. Empty if it is none, or too large for
// float64.
std::optional<double> parse_real(std::string_view text, char decimal_mark = '.');

// A real number, or a complex one as NumPy or MATLAB prints it: "(1+2j)", "1-2i", "2j".
std::optional<Complex> parse_complex(std::string_view text, char decimal_mark = '.');

// The two parts of such a number, of which one that is left out is "0". Neither need be a number.
struct NumberText {
  static NumberText split(std::string_view text);

  std::string_view real;
  std::string_view imaginary = "0";
};

// Whether the text is only digits, after any sign.
bool is_integer_text(std::string_view text);
// Whether it is, and float64 would round it.
bool is_rounded_integer(std::string_view text);

// Turns text into elements. A floating-point type takes the nearest number to a real one. Any other change is
// refused: an integer that would be rounded, a fraction or NaN for an integer type, an imaginary part for a
// real type, and a number beyond the type's range.
struct ElementParser {
  // False if it is no number, or does not fit.
  bool parse(const NumberText& text, void* element) const;
  // Why `parse` has refused it and what to do, as words to follow the number. Empty if it is none.
  std::string misfit(const NumberText& text) const;

  ElementType type = ElementType::float64;
  char decimal_mark = '.';
  // The file declares its numbers real, so those that look like integers may be rounded too.
  bool all_real = false;
};

// Appends the shortest text that reads back as the same value. Floating-point numbers never look like
// integers.
void append_number(std::string& text, double value);
void append_number(std::string& text, float value);
void append_number(std::string& text, std::int64_t value);
// Booleans and narrower integers are promoted to this one.
inline void append_number(std::string& text, std::int32_t value) { append_number(text, std::int64_t{value}); }

}  // namespace tileyard
