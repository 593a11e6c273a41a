#include "core/formats/text/decimal_mark.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "core/formats/text/number_text.h"

namespace tileyard {

void DecimalMarkCensus::see(std::string_view cell, Index line, std::size_t column) {
  if (settled() || cell.empty()) return;
  if (column >= columns_.size()) columns_.resize(column + 1);
  const std::string_view digits = cell.substr(cell[0] == '-' || cell[0] == '+' ? 1 : 0);
  const std::size_t place = digits.find_first_of(".,");
  if (place == std::string_view::npos) {
    saw_integer_ = true;
    columns_[column].has_integer |= digits != "0" && is_integer_text(digits);
    return;
  }
  const bool may_group = place >= 1 && place <= 3 && digits[0] != '0' && digits.size() == place + 4 &&
                         std::ranges::all_of(digits.substr(place + 1), absl::ascii_isdigit);
  columns_[column].has_closing_zero |= may_group && digits.ends_with('0');
  if (!may_group) {
    if (parse_complex(cell, digits[place])) mark_ = digits[place];
  } else if (doubtful_.empty()) {
    doubtful_ = cell;
    doubtful_line_ = line;
  }
}

absl::StatusOr<char> DecimalMarkCensus::verdict(char separator, const LineReader& lines) const {
  if (settled()) return mark_;
  if (doubtful_.empty()) return '.';
  // Semicolons go with decimal commas, and every other separator with decimal points. A table that gives all
  // its numbers three places after a point is common enough with any.
  const char mark = doubtful_[doubtful_.size() - 4];
  const bool suspect =
      (separator != ',' || columns_.size() == 1) &&
      std::ranges::any_of(columns_, [](Column c) { return c.has_integer && c.has_closing_zero; });
  if (!suspect && (mark == (separator == ';' ? ',' : '.') || (mark == '.' && !saw_integer_))) return mark;
  return lines.error_at(doubtful_line_, "the mark in ", quoted_excerpt(doubtful_),
                        " may be a decimal one or separate thousands. Save the table with no marks between ",
                        "thousands, or with more than three decimal places.");
}

}  // namespace tileyard
