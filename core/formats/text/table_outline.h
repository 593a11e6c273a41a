// Where the numbers of a table start, and what separates them.
#pragma once

#include "core/formats/text/line_reader.h"

namespace tileyard {

struct TableOutline {
  char separator = ',';
  // The first line of numbers. What stands above it is titles and headings.
  Index first_line = 0;
  // The first cell of each row is its name.
  bool row_labels = false;
};

// Judges by the first lines, and refuses what could be read in two ways.
absl::StatusOr<TableOutline> read_table_outline(LineReader& lines);

}  // namespace tileyard
