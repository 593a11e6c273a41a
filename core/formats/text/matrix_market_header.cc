#include "core/formats/text/matrix_market_header.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <charconv>
#include <limits>

namespace tileyard {
namespace {

using Field = MatrixMarketHeader::Field;

template <class T>
bool look_up(std::string_view word, std::initializer_list<std::pair<std::string_view, T>> names, T& value) {
  for (const auto& [name, named] : names) {
    if (!absl::EqualsIgnoreCase(word, name)) continue;
    value = named;
    return true;
  }
  return false;
}

absl::Status read_banner(LineReader& lines, MatrixMarketHeader& header) {
  std::string_view line;
  while (lines.next(line) && absl::StripAsciiWhitespace(line).empty()) {
  }
  if (!lines.status().ok()) return lines.status();
  MatrixMarketWords banner;
  if (is_matrix_market_banner(line)) banner.split(line.substr(line.find_first_of("Mm")));
  if (banner.count != 5) {
    return lines.error_at(std::max<Index>(lines.number(), 1), "a Matrix Market file starts with a line like ",
                          "\"%%MatrixMarket matrix coordinate real general\", not ", quoted_excerpt(line),
                          ".");
  }
  const auto unknown = [&](int position, std::string_view choices) {
    return lines.error("the banner has ", quoted_excerpt(banner.words[position]), " where ", choices,
                       " should be.");
  };
  if (!look_up(banner.words[1], {{"matrix", false}, {"vector", true}}, header.matrix.vector)) {
    return unknown(1, "matrix or vector");
  }
  if (!look_up(banner.words[2], {{"coordinate", true}, {"array", false}}, header.coordinate)) {
    return unknown(2, "coordinate or array");
  }
  if (!look_up(banner.words[3],
               {{"real", Field::real},
                {"double", Field::real},
                {"integer", Field::integer},
                {"unsigned-integer", Field::integer},
                {"complex", Field::complex},
                {"pattern", Field::pattern}},
               header.field)) {
    return unknown(3, "real, integer, complex or pattern");
  }
  if (header.field == Field::pattern && !header.coordinate) return unknown(3, "real, integer or complex");
  if (!look_up(banner.words[4],
               {{"general", Symmetry::general},
                {"symmetric", Symmetry::symmetric},
                {"skew-symmetric", Symmetry::skew},
                {"hermitian", Symmetry::hermitian}},
               header.matrix.symmetry)) {
    return unknown(4, "general, symmetric, skew-symmetric or hermitian");
  }
  if (header.field == Field::complex) header.matrix.type = ElementType::complex128;
  return absl::OkStatus();
}

// No file has as many lines as the largest Index, so that stands for any count beyond it.
Index stored_elements(const MatrixHeader& matrix) {
  Index count = 0;
  if (__builtin_mul_overflow(matrix.rows, matrix.cols, &count)) return std::numeric_limits<Index>::max();
  if (matrix.symmetry == Symmetry::general) return count;
  return (count - matrix.rows) / 2 + (matrix.symmetry == Symmetry::skew ? 0 : matrix.rows);
}

absl::Status read_sizes(LineReader& lines, MatrixMarketHeader& header) {
  MatrixHeader& matrix = header.matrix;
  MatrixMarketWords line;
  if (!line.read(lines)) {
    return lines.status().ok() ? lines.error("the file ends before the line with its sizes.")
                               : lines.status();
  }
  const int dimensions = matrix.vector ? 1 : 2;
  std::array<Index, 3> sizes = {};
  bool sound = line.count == dimensions + (header.coordinate ? 1 : 0);
  for (int k = 0; sound && k < line.count; ++k) {
    sizes[k] = line.integer(k).value_or(-1);
    sound = sizes[k] >= 0;
  }
  if (!sound) {
    return lines.error("this line should give the number of rows", matrix.vector ? "" : ", then of columns",
                       header.coordinate ? ", then of entries" : "", ", as whole numbers below 2^63.");
  }
  matrix.rows = sizes[0];
  matrix.cols = matrix.vector ? 1 : sizes[1];
  if (matrix.symmetry != Symmetry::general && matrix.rows != matrix.cols) {
    return lines.error("a ", matrix.rows, " x ", matrix.cols,
                       " matrix cannot have the symmetry that the banner gives. Make that \"general\".");
  }
  header.entries = header.coordinate ? sizes[dimensions] : stored_elements(matrix);
  if (header.coordinate) matrix.entries = header.entries;
  return absl::OkStatus();
}

}  // namespace

bool MatrixMarketWords::read(LineReader& lines) {
  for (std::string_view line; lines.next(line);) {
    split(line);
    if (count > 0) return true;
  }
  return false;
}

void MatrixMarketWords::split(std::string_view line) {
  const auto is_space = [&](std::size_t k) { return static_cast<unsigned char>(line[k]) <= ' '; };
  count = 0;
  for (std::size_t k = 0; k < line.size(); ++k) {
    if (is_space(k)) continue;
    if (line[k] == '%') return;
    const std::size_t start = k;
    while (k < line.size() && !is_space(k)) ++k;
    if (count < std::ssize(words)) words[count] = line.substr(start, k - start);
    ++count;
  }
}

std::optional<Index> MatrixMarketWords::integer(int position) const {
  std::string_view word = words[position];
  if (word.starts_with('+')) word.remove_prefix(1);
  Index value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

bool is_matrix_market_banner(std::string_view line) {
  const std::size_t start = line.find_first_not_of("% \t");
  return start != std::string_view::npos && absl::StartsWithIgnoreCase(line.substr(start), "MatrixMarket");
}

absl::StatusOr<MatrixMarketHeader> read_matrix_market_header(LineReader& lines) {
  MatrixMarketHeader header;
  if (absl::Status banner = read_banner(lines, header); !banner.ok()) return banner;
  if (absl::Status sizes = read_sizes(lines, header); !sizes.ok()) return sizes;
  return header;
}

}  // namespace tileyard
