// How one line of a table splits into cells.
#pragma once

#include <string_view>
#include <vector>

#include "core/formats/line_reader.h"

namespace tileyard {

// As a separator, any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

// Takes the next line that is not blank, a comment or a row of empty cells, and cuts off a comment at its
// end. False where LineReader::next is.
bool next_table_line(LineReader& lines, std::string_view& line);

// The cells come without their quotes and the blanks around them. Empty ones at the end are dropped.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

// What separates the numbers of this line, judging by it alone.
char guess_separator(std::string_view line);

// Whether a cell was meant as a number, even if it is a misspelt one or stands for a missing one.
bool resembles_number(std::string_view cell);

}  // namespace tileyard
