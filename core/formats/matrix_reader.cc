#include "core/formats/matrix_reader.h"

#include "core/formats/hdf5/reader.h"
#include "core/formats/input_file.h"
#include "core/formats/mat_level.h"
#include "core/formats/matrix_path.h"
#include "core/formats/npy/reader.h"
#include "core/formats/npz/reader.h"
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

absl::StatusOr<std::unique_ptr<MatrixReader>> open_text(const MatrixPath& path,
                                                        std::optional<ElementType> type) {
  absl::StatusOr<LineReader> lines = LineReader::open(path.file);
  if (!lines.ok()) return lines.status();
  if (path.format == FileFormat::matrix_market || has_matrix_market_banner(*lines)) {
    return open_matrix_market(*std::move(lines), type);
  }
  return open_table(*std::move(lines), type);
}

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> MatrixReader::open(const std::string& path,
                                                                 std::optional<ElementType> type) {
  const MatrixPath parsed = MatrixPath::parse(path);
  if (parsed.format == FileFormat::npy) return open_npy(path);
  if (parsed.format == FileFormat::npz) return open_npz(parsed);
  if (parsed.format != FileFormat::hdf5 && parsed.format != FileFormat::mat) return open_text(parsed, type);

  const absl::StatusOr<MatLevel> level = mat_level_of(parsed.file);
  if (!level.ok()) return level.status();
  if (*level == MatLevel::four || *level == MatLevel::five) {
    return bad_file(parsed.file, " is a MATLAB file of level ",
                    *level == MatLevel::four ? "4 (-v4)" : "5 (-v6 or -v7)",
                    ", but Tileyard reads only those of -v7.3. Save it anew with MATLAB's save -v7.3, ",
                    "or with scipy.io.loadmat and numpy.save.");
  }
  if (*level == MatLevel::hdf5 || parsed.format == FileFormat::hdf5) return open_hdf5(parsed);
  if (parsed.member.empty()) return open_text(parsed, type);
  return bad_file(parsed.file, " is not a MATLAB file with variables. If it is a table of text, leave out :",
                  parsed.member, ".");
}

}  // namespace tileyard
