#include "core/formats/matrix_reader.h"

#include "core/formats/hdf5/reader.h"
#include "core/formats/matrix_path.h"
#include "core/formats/npy/reader.h"
#include "core/formats/text/matrix_market_header.h"
#include "core/formats/text/matrix_market_reader.h"
#include "core/formats/text/table_reader.h"

namespace tileyard {
namespace {

// Whatever its name, such a file must not be read as a table: its banner would pass for a comment.
bool has_matrix_market_banner(LineReader& lines) {
  bool found = false;
  for (std::string_view line; !found && lines.next(line);) {
    found = is_matrix_market_banner(line);
    const std::size_t start = line.find_first_not_of(" \t");
    if (start != std::string_view::npos && line[start] != '%') break;
  }
  lines.rewind();
  return found;
}

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> MatrixReader::open(const std::string& path,
                                                                 std::optional<ElementType> type) {
  const MatrixPath parsed = MatrixPath::parse(path);
  if (parsed.format == FileFormat::npy) return open_npy(path);
  if (parsed.format == FileFormat::hdf5) return open_hdf5(parsed);
  absl::StatusOr<LineReader> lines = LineReader::open(path);
  if (!lines.ok()) return lines.status();
  if (parsed.format == FileFormat::matrix_market || has_matrix_market_banner(*lines)) {
    return open_matrix_market(*std::move(lines), type);
  }
  return open_table(*std::move(lines), type);
}

}  // namespace tileyard
