// The banner and the size line of a Matrix Market file, and how its lines split into words.
#pragma once

#include <array>
#include <optional>

#include "core/formats/matrix_header.h"
#include "core/formats/text/line_reader.h"

namespace tileyard {

struct MatrixMarketHeader {
  enum class Field { real, integer, complex, pattern };

  MatrixHeader matrix;
  Field field = Field::real;
  // Otherwise the format is "array": dense, column by column.
  bool coordinate = false;
  // The lines of data that follow.
  Index entries = 0;
};

// The words of a line, up to a comment.
struct MatrixMarketWords {
  // Takes the next line that has any. False where LineReader::next is.
  bool read(LineReader& lines);
  void split(std::string_view line);
  std::optional<Index> integer(int position) const;

  // The first few.
  std::array<std::string_view, 5> words;
  int count = 0;
};

bool is_matrix_market_banner(std::string_view line);

// Leaves `lines` before the first entry.
absl::StatusOr<MatrixMarketHeader> read_matrix_market_header(LineReader& lines);

}  // namespace tileyard
