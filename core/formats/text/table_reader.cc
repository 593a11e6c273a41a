#include "core/formats/text/table_reader.h"

#include <algorithm>

#include "core/formats/raster.h"
#include "core/formats/text/decimal_mark.h"
#include "core/formats/text/number_text.h"
#include "core/formats/text/table_cells.h"
#include "core/formats/text/table_omissions.h"
#include "core/formats/text/table_outline.h"

namespace tileyard {
namespace {

class TableReader final : public MatrixReader {
 public:
  TableReader(LineReader lines, const TableOutline& outline) : lines_(std::move(lines)), outline_(outline) {}

  // Finds the shape, the decimal mark and what is left out, and the type unless it is given. It splits only
  // the lines that can tell it something.
  absl::Status survey(std::optional<ElementType> type) {
    DecimalMarkCensus census;
    TableOmissions omissions(outline_);
    bool complex = false, all_integers = true, rounded_integer = false;
    lines_.rewind();
    for (std::string_view line; lines_.next(line);) {
      const LineKind kind = classify_line(line);
      omissions.see(kind, line, lines_.number());
      if (kind != LineKind::cells || lines_.number() < outline_.first_line) continue;
      ++header_.rows;
      const bool may_be_complex =
          !complex && (line.find('j') != std::string_view::npos || line.find('i') != std::string_view::npos);
      if (census.settled() && !may_be_complex) continue;
      split(line);
      for (std::size_t k = 0; k < cells_.size(); ++k) {
        const std::string_view cell = cells_[k];
        if (cell.empty()) continue;
        if (header_.rows == 1) columns_.push_back(k);
        census.see(cell, lines_.number(), k);
        complex = complex || cell.ends_with('j') || cell.ends_with('i') || cell.ends_with(')');
        all_integers = all_integers && is_integer_text(cell);
        rounded_integer = rounded_integer || (all_integers && is_rounded_integer(cell));
      }
    }
    if (!lines_.status().ok()) return lines_.status();
    if (columns_.empty()) return empty_cell(outline_.first_line, 0);
    const absl::StatusOr<char> mark = census.verdict(outline_.separator, lines_);
    if (!mark.ok()) return mark.status();
    absl::StatusOr<std::vector<std::string>> remarks = omissions.verdict(columns_, lines_);
    if (!remarks.ok()) return remarks.status();
    remarks_ = *std::move(remarks);

    if (complex) header_.type = ElementType::complex128;
    if (all_integers && rounded_integer) header_.type = ElementType::int64;
    header_.type = type.value_or(header_.type);
    parser_ = {header_.type, *mark};
    header_.cols = std::ssize(columns_);
    header_.vector = header_.cols == 1;
    raster_ = Raster({0, 0, header_.rows, header_.cols}, false, header_.type);
    lines_.rewind();
    return absl::OkStatus();
  }

  const MatrixHeader& header() const override { return header_; }
  std::vector<std::string> remarks() const override { return remarks_; }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (raster_.done()) {
      std::string_view line;
      if (next_row(line) || !lines_.status().ok()) return changed();
      return false;
    }
    raster_.advance(chunk);
    const Index size = size_of(header_.type);
    char* element = chunk.data.data();
    for (Index i = 0; i < chunk.area.rows; ++i) {
      if (chunk.area.col == 0) {
        if (absl::Status row = read_row(); !row.ok()) return row;
      }
      for (Index j = chunk.area.col; j < chunk.area.col + chunk.area.cols; ++j, element += size) {
        if (!parser_.parse(NumberText::split(cells_[columns_[j]]), element)) return refusal(columns_[j]);
      }
    }
    return true;
  }

 private:
  bool next_row(std::string_view& line) {
    while (next_table_line(lines_, line)) {
      if (lines_.number() >= outline_.first_line) return true;
    }
    return false;
  }

  void split(std::string_view line) {
    split_cells(line, outline_.separator, cells_);
    if (outline_.row_labels && !cells_.empty()) cells_[0] = {};
  }

  absl::Status read_row() {
    std::string_view line;
    if (!next_row(line)) return changed();
    split(line);
    const Index filled = std::ssize(cells_) - std::ranges::count(cells_, std::string_view());
    if (filled == header_.cols && cells_.size() == columns_.back() + 1) return absl::OkStatus();
    for (std::size_t k = 0; k < cells_.size(); ++k) {
      const bool expected = std::ranges::binary_search(columns_, k);
      if (!expected && cells_[k].empty()) continue;
      if (!parse_complex(cells_[k], parser_.decimal_mark)) return refusal(k);
      if (!expected && k < columns_.back()) return empty_cell(outline_.first_line, k);
    }
    return lines_.error("this row has ", filled, filled == 1 ? " value" : " values", " but that of line ",
                        outline_.first_line, " has ", header_.cols,
                        ". Every row needs a value in every column.");
  }

  absl::Status empty_cell(Index line, std::size_t column) const {
    return lines_.error_at(line, "column ", column + 1, " is empty. Give it a value, or nan.");
  }

  absl::Status refusal(std::size_t column) const {
    const std::string_view cell = cells_[column];
    if (cell.empty()) return empty_cell(lines_.number(), column);
    if (const std::string misfit = parser_.misfit(NumberText::split(cell)); !misfit.empty())
      return lines_.error(quoted_excerpt(cell), " in column ", column + 1, misfit);
    std::string_view advice = "Correct it, or start the line with # if it is a heading or a note.";
    if (parse_complex(cell, parser_.decimal_mark == '.' ? ',' : '.')) {
      advice = "Use one decimal mark throughout, and none between thousands.";
    } else if (cell.starts_with("##")) {
      advice = "Widen the spreadsheet's column, and save it again.";
    } else if (cell.starts_with("\u2212")) {
      advice = "Replace the typographic minus sign with a plain -.";
    } else if (resembles_number(cell)) {
      advice =
          "Write plain numbers, with no units and no marks between thousands, and nan for a missing one.";
    }
    return lines_.error(quoted_excerpt(cell), " in column ", column + 1, " is not a number. ", advice);
  }

  absl::Status changed() const {
    return lines_.status().ok() ? lines_.error("the file changed while it was being read.") : lines_.status();
  }

  LineReader lines_;
  TableOutline outline_;
  MatrixHeader header_;
  ElementParser parser_;
  std::vector<std::string> remarks_;
  // The cells that hold the matrix's columns: those that the first row fills.
  std::vector<std::size_t> columns_;
  Raster raster_;
  // Of the current line.
  std::vector<std::string_view> cells_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_table(LineReader lines, std::optional<ElementType> type) {
  const absl::StatusOr<TableOutline> outline = read_table_outline(lines);
  if (!outline.ok()) return outline.status();
  auto reader = std::make_unique<TableReader>(std::move(lines), *outline);
  if (absl::Status surveyed = reader->survey(type); !surveyed.ok()) return surveyed;
  return reader;
}

}  // namespace tileyard
