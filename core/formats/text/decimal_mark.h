// Telling a decimal point from a decimal comma, and either from a mark between thousands.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/text/line_reader.h"

namespace tileyard {

// Sees the cells of a table until one settles the question: "0,5" does, and "1,250" does not.
class DecimalMarkCensus {
 public:
  void see(std::string_view cell, Index line, std::size_t column);
  bool settled() const { return mark_ != 0; }

  absl::StatusOr<char> verdict(char separator, const LineReader& lines) const;

 private:
  // No program writes both "3" and "2.500" in one column, unless the point separates thousands.
  struct Column {
    bool has_integer = false;
    bool has_closing_zero = false;
  };

  char mark_ = 0;
  // The first cell such as "1,250" or "1.250".
  std::string doubtful_;
  Index doubtful_line_ = 0;
  bool saw_integer_ = false;
  std::vector<Column> columns_;
};

}  // namespace tileyard
