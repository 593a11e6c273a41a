// What the matrix leaves out of a table, where that may have been data.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/formats/text/table_cells.h"
#include "core/formats/text/table_outline.h"

namespace tileyard {

// Sees every line of a table, in order.
class TableOmissions {
 public:
  explicit TableOmissions(const TableOutline& outline) : outline_(outline) {}

  void see(LineKind kind, std::string_view line, Index number);

  // As MatrixReader::remarks, or an error if values are missing. `columns` are the cells that are read.
  absl::StatusOr<std::vector<std::string>> verdict(std::span<const std::size_t> columns,
                                                   const LineReader& lines) const;

 private:
  struct Lines {
    void add(const Lines& more) {
      if (count == 0) first = more.first;
      count += more.count;
    }

    Index first = 0;
    Index count = 0;
  };

  void see_cells(std::string_view line, Index number);
  bool has_plain_heading(std::size_t columns) const;

  TableOutline outline_;
  LineKind previous_ = LineKind::blank;
  // The first line with cells, heading or not.
  Index start_ = 0;
  std::string heading_;
  bool ends_in_separator_ = false;
  Lines titles_;
  Lines odd_comments_;
  Lines runs_of_tabs_;
  Lines hashes_;
  // Since the last line with cells.
  Lines recent_blanks_;
  Lines recent_empty_rows_;
  Lines recent_hashes_;
  // Below the heading or a row of numbers, and above another row.
  Lines blanks_;
  Lines empty_rows_above_;
  Lines empty_rows_within_;
};

}  // namespace tileyard
