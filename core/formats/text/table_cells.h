// How one line of a table splits into cells.
#pragma once

#include <string_view>
#include <vector>

#include "core/formats/text/line_reader.h"

namespace tileyard {

// As a separator, any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

// A line of `hashes` has nothing else, and is a comment or a spreadsheet's cell that was too narrow.
enum class LineKind { cells, blank, empty_cells, comment, hashes };

// From a line of cells it cuts off a comment at the end.
LineKind classify_line(std::string_view& line);

// Takes the next line of cells, without a comment at its end. False where LineReader::next is.
bool next_table_line(LineReader& lines, std::string_view& line);

// The cells come without their quotes and the blanks around them. Empty ones at the end are dropped.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

// What separates the numbers of this line, judging by it alone.
char guess_separator(std::string_view line);

// Whether a cell was meant as a number, even if it is a misspelt one or stands for a missing one.
bool resembles_number(std::string_view cell);

}  // namespace tileyard
