#include "core/formats/text/table_omissions.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace tileyard {

void TableOmissions::see(LineKind kind, std::string_view line, Index number) {
  const Lines this_one{number, 1};
  if (kind == LineKind::blank && outline_.separator == '\t' && line.find('\t') != std::string_view::npos)
    kind = LineKind::empty_cells;
  switch (kind) {
    case LineKind::cells:
      see_cells(line, number);
      break;
    case LineKind::blank:
      if (start_ != 0) recent_blanks_.add(this_one);
      break;
    case LineKind::empty_cells:
      recent_empty_rows_.add(this_one);
      break;
    // Next to a comment, such a line is its frame.
    case LineKind::hashes:
      if (previous_ != LineKind::comment) recent_hashes_.add(this_one);
      break;
    case LineKind::comment:
      if (previous_ == LineKind::hashes && recent_hashes_.count > 0) --recent_hashes_.count;
      line = absl::StripAsciiWhitespace(line);
      if (start_ != 0 && line.size() > 1 && !absl::ascii_isblank(line[1])) odd_comments_.add(this_one);
  }
  previous_ = kind;
}

void TableOmissions::see_cells(std::string_view line, Index number) {
  if (start_ == 0) start_ = number;
  if (number < outline_.first_line) {
    titles_.add({number, 1});
    heading_ = line;
  } else {
    blanks_.add(recent_blanks_);
    hashes_.add(recent_hashes_);
    (number == outline_.first_line ? empty_rows_above_ : empty_rows_within_).add(recent_empty_rows_);
    if (number == outline_.first_line)
      ends_in_separator_ = line.substr(0, line.find_last_not_of(" \"") + 1).ends_with(outline_.separator);
    if (outline_.separator == kBlanks && line.find("\t\t") != std::string_view::npos)
      runs_of_tabs_.add({number, 1});
  }
  recent_blanks_ = recent_empty_rows_ = recent_hashes_ = {};
}

// One line that has a name for each column.
bool TableOmissions::has_plain_heading(std::size_t columns) const {
  if (titles_.count != 1) return false;
  if (outline_.row_labels) return true;
  std::vector<std::string_view> cells;
  split_cells(heading_, outline_.separator, cells);
  std::erase(cells, std::string_view());
  const auto is_letter = [](char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); };
  return cells.size() == columns && std::ranges::all_of(cells, [&](std::string_view cell) {
           return !resembles_number(cell) && std::ranges::any_of(cell, is_letter);
         });
}

absl::StatusOr<std::vector<std::string>> TableOmissions::verdict(std::span<const std::size_t> columns,
                                                                 const LineReader& lines) const {
  const bool single = columns.size() == 1;
  Lines hashes = hashes_;
  hashes.add(recent_hashes_);
  if (empty_rows_within_.count > 0) {
    return lines.error_at(empty_rows_within_.first, "every cell of this row is empty. ",
                          "Give them values, or nan, or remove the line.");
  }
  // Alone at the top of the file, it is as likely to be an ornament.
  if (single && hashes.count > (hashes.first < start_ ? 1 : 0)) {
    return lines.error_at(hashes.first, "#### is how a spreadsheet shows a number that is too wide for its ",
                          "column. Widen that and save it again, or remove such lines.");
  }

  std::vector<std::string> remarks;
  const auto remark = [&](const Lines& which, std::string_view what) {
    if (which.count == 0) return;
    remarks.push_back(absl::StrCat(lines.path(), ", line ", which.first,
                                   which.count > 1 ? absl::StrCat(" and ", which.count - 1, " more") : "",
                                   ": ", what));
  };
  if (!has_plain_heading(columns.size())) remark(titles_, "skipped as a title or a heading");
  Lines empty_rows = empty_rows_above_;
  empty_rows.add(recent_empty_rows_);
  remark(empty_rows, "skipped, since every cell is empty");
  if (single) remark(blanks_, "skipped as blank. If a value is missing there, write nan");
  if (single) remark(hashes, "skipped as a comment");
  remark(odd_comments_, "skipped as a comment");
  remark(runs_of_tabs_, "several tabs count as one. If a value is missing there, write nan");

  if (outline_.row_labels) remarks.push_back(lines.path() + ": column 1 is skipped as the names of the rows");
  // A table with bars has one at each side, and a semicolon may end a single number with a decimal comma.
  const std::size_t first = outline_.row_labels || (outline_.separator == '|' && columns[0] > 0) ? 1 : 0;
  std::size_t empty = first;
  while (std::ranges::binary_search(columns, empty)) ++empty;
  const bool closed = outline_.separator == '|' || (single && outline_.separator == ';');
  if (empty < columns.back() || (ends_in_separator_ && !closed))
    remarks.push_back(absl::StrCat(lines.path(), ": empty columns are skipped, from column ", empty + 1));
  return remarks;
}

}  // namespace tileyard
