#include "core/formats/text/table_outline.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <span>

#include "core/formats/text/number_text.h"
#include "core/formats/text/table_cells.h"

namespace tileyard {
namespace {

constexpr std::size_t kSampleLines = 200;
constexpr std::size_t kSampleBytes = std::size_t{1} << 20;

using Cells = std::span<const std::string_view>;

struct Line {
  Index number;
  std::string text;
  std::vector<std::string_view> cells;
};

bool is_number(std::string_view cell) { return parse_complex(cell, '.') || parse_complex(cell, ','); }
bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}
bool is_word(std::string_view cell) { return !cell.empty() && !resembles_number(cell); }
Index filled(Cells cells) { return std::ssize(cells) - std::ranges::count(cells, ""); }

bool all_numbers(Cells cells) {
  return filled(cells) > 0 && std::ranges::count_if(cells, is_number) == filled(cells);
}

// The names that pandas gives to columns that have none.
bool counts_from_zero(Cells cells) {
  for (std::size_t k = 0; k < cells.size(); ++k) {
    if (cells[k] != std::to_string(k)) return false;
  }
  return true;
}

// It would read the same with any separator.
bool is_lone_number(const Line& line) {
  if (guess_separator(line.text) != kBlanks) return false;
  std::vector<std::string_view> cells;
  split_cells(line.text, kBlanks, cells);
  return cells.size() == 1 && resembles_number(cells[0]);
}

// That of most lines with several numbers. Tabs count one by one, so that an empty cell shows, if all have
// equally many.
char choose_separator(const std::vector<Line>& sample) {
  const bool has_lone_numbers = std::ranges::any_of(sample, is_lone_number);
  std::map<char, int> votes;
  std::map<Index, int> tab_counts;
  for (const Line& line : sample) {
    Index numbers = 0, words = 0;
    for (const std::string_view word :
         absl::StrSplit(line.text, absl::ByAnyChar(" \t,;|"), absl::SkipEmpty())) {
      ++(resembles_number(word) ? numbers : words);
    }
    if (numbers < words) continue;
    ++tab_counts[std::ranges::count(line.text, '\t')];
    // The title over a single column must not win for want of other votes.
    if (!has_lone_numbers || (words == 0 && !is_lone_number(line))) ++votes[guess_separator(line.text)];
  }
  if (tab_counts.empty()) return guess_separator(sample.back().text);
  const auto most = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  const char separator = most == votes.end() ? kBlanks : most->first;
  return separator == kBlanks && tab_counts.size() == 1 && !tab_counts.contains(0) ? '\t' : separator;
}

// Whether `above` names the columns of `row`, and leaves the corner over the rows' names empty or, as R's
// write.table does, out.
bool heads_labelled_rows(const Line& above, const Line& row) {
  if (row.cells.size() < 2 || row.cells[0].empty() || !all_numbers(Cells(row.cells).subspan(1))) return false;
  if (above.cells.size() + 1 == row.cells.size()) {
    return above.text.starts_with('"') && row.text.starts_with('"') && !row.text.ends_with('"');
  }
  if (above.cells.size() != row.cells.size() || !above.cells[0].empty()) return false;
  const Cells names = Cells(above.cells).subspan(1);
  return counts_from_zero(names) || !all_numbers(names);
}

// A row of numbers with a slip in it must not pass for one.
bool is_heading(Cells cells, Index columns) {
  if (std::ranges::none_of(cells, is_word)) return false;
  const Index numbers = std::ranges::count_if(cells, is_number);
  return numbers == 0 || (filled(cells) != columns && numbers < filled(cells) - numbers + 2);
}

// "1,5" on every line is two integers, unless something suggests one number with a decimal comma.
bool may_be_decimal_commas(std::span<const Line> rows, const Line* heading) {
  bool suggested = heading != nullptr && heading->cells.size() == 1 &&
                   heading->text.find_first_of(" ,") == std::string::npos;
  bool all_long = true;
  for (const Line& row : rows) {
    if (row.cells.size() != 2 || row.text.find_first_of(" .\"") != std::string::npos ||
        !parse_real(row.text, ',')) {
      return false;
    }
    const std::string_view fraction = row.cells[1];
    suggested |= row.cells[0] == "-0" || (fraction.size() > 1 && fraction[0] == '0');
    all_long &= fraction.size() >= 6;
  }
  return suggested || all_long;
}

// Whether the first row may be the names that pandas gives to columns of fractions. A short row of small
// integers is common data, so it takes more signs: pandas writes no bare integer there, and all the digits.
bool may_be_numbered_columns(std::span<const Line> rows) {
  constexpr std::size_t kAllDigits = 15;
  const std::size_t columns = rows[0].cells.size();
  if (rows.size() < 2 || !counts_from_zero(rows[0].cells)) return false;
  const std::span<const Line> below = rows.subspan(1, columns > 2 ? 1 : rows.size() - 1);
  const auto has_fractions = [](const Line& row) {
    return all_numbers(row.cells) && std::ranges::none_of(row.cells, is_digits);
  };
  const auto is_long = [](const Line& row) { return row.text.size() >= kAllDigits; };
  return std::ranges::all_of(below, has_fractions) && (columns > 1 || std::ranges::any_of(below, is_long));
}

absl::Status check_unambiguous(const LineReader& lines, std::span<const Line> rows, const Line* heading,
                               char separator) {
  const Line& first = rows[0];
  if (heading == nullptr && may_be_numbered_columns(rows)) {
    return lines.error_at(first.number, "0, 1, 2 ... may be the names of the columns or their first values. ",
                          "Start the line with # if they are names, and write 0.0 if not.");
  }
  if (heading != nullptr && heading->number + 1 == first.number && separator != kBlanks &&
      filled(heading->cells) == std::ssize(heading->cells) && heading->cells.size() >= first.cells.size() &&
      filled(first.cells) < filled(heading->cells)) {
    return lines.error_at(first.number, "this row fills ", filled(first.cells), " of the ",
                          filled(heading->cells), " columns that line ", heading->number,
                          " names. Give it the rest, or start that line with #.");
  }
  if (may_be_decimal_commas(rows, heading)) {
    return lines.error_at(first.number, quoted_excerpt(first.text),
                          " may be one number or two. End each line ",
                          "with ; if the comma is a decimal mark, and put a space after it if not.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TableOutline> read_table_outline(LineReader& lines) {
  std::vector<Line> sample;
  std::size_t bytes = 0;
  for (std::string_view text; sample.size() < kSampleLines && (bytes < kSampleBytes || sample.size() < 3) &&
                              next_table_line(lines, text);) {
    sample.push_back({lines.number(), std::string(text)});
    bytes += text.size();
  }
  if (!lines.status().ok()) return lines.status();
  if (sample.empty()) return bad_file(lines.path(), " holds no numbers.");

  TableOutline outline{.separator = choose_separator(sample)};
  for (Line& line : sample) split_cells(line.text, outline.separator, line.cells);

  std::size_t first = 0;
  for (; first < sample.size(); ++first) {
    outline.row_labels = first + 1 < sample.size() && heads_labelled_rows(sample[first], sample[first + 1]);
    if (outline.row_labels || all_numbers(sample[first].cells)) break;
  }
  // With no clean row, the first one that is no heading has the fault, which the reader will name.
  const Index columns =
      filled(sample[std::min(first + (outline.row_labels ? 1 : 0), sample.size() - 1)].cells);
  for (std::size_t k = 0; k < first; ++k) {
    // Right under the heading of a single column, "about 2" is its first value and no title.
    const bool under_heading = columns == 1 && k > 0 && sample[k - 1].cells.size() == 1 &&
                               sample[k - 1].number + 1 == sample[k].number;
    if (is_heading(sample[k].cells, under_heading ? filled(sample[k].cells) : columns)) continue;
    outline.row_labels = false;
    first = k;
  }
  if (outline.row_labels) ++first;
  if (first == sample.size()) {
    return lines.error("no row of numbers comes in the lines up to this one. Start comments with #.");
  }
  outline.first_line = sample[first].number;
  absl::Status clear = check_unambiguous(lines, std::span(sample).subspan(first),
                                         first > 0 ? &sample[first - 1] : nullptr, outline.separator);
  if (!clear.ok()) return clear;
  // Below the sample too, "5,6" among single numbers makes the table ragged.
  if (outline.separator == kBlanks && std::ranges::all_of(std::span(sample).subspan(first), is_lone_number)) {
    outline.separator = ',';
  }
  return outline;
}

}  // namespace tileyard
