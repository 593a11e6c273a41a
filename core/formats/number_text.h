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

// Appends the shortest text that reads back as the same value. Floating-point numbers never look like
// integers.
void append_number(std::string& text, double value);
void append_number(std::string& text, float value);
void append_number(std::string& text, std::int64_t value);
inline void append_number(std::string& text, std::int32_t value) { append_number(text, std::int64_t{value}); }

}  // namespace tileyard
