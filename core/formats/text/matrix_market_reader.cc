#include "core/formats/text/matrix_market_reader.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/formats/raster.h"
#include "core/formats/text/matrix_market_header.h"
#include "core/formats/text/number_text.h"

namespace tileyard {
namespace {

using Field = MatrixMarketHeader::Field;
// It has the header's type, and lies at the start.
using Element = std::array<char, sizeof(Complex)>;

template <class T>
T number_in(const Element& element) {
  T value;
  std::memcpy(&value, element.data(), sizeof(T));
  return value;
}

// What the two formats share: a counted run of lines, each of which ends in a value.
class EntryReader : public MatrixReader {
 public:
  EntryReader(LineReader lines, const MatrixMarketHeader& header)
      : lines_(std::move(lines)),
        header_(header),
        size_line_(lines_.number()),
        parser_{.type = header.matrix.type, .all_real = header.field != Field::integer} {}

  const MatrixHeader& header() const final { return header_.matrix; }

 protected:
  bool all_read() const { return entries_read_ == header_.entries; }
  Index element_size() const { return size_of(header().type); }

  // Reads a line of `indices` words and a value. The words are then in `line_`.
  absl::Status read_entry(int indices, Element& value) {
    if (!line_.read(lines_)) {
      if (!lines_.status().ok()) return lines_.status();
      return lines_.error("the file is cut short: it ends after ", entries_read_, " of the ", header_.entries,
                          " entries that line ", size_line_, " promises.");
    }
    ++entries_read_;
    const int parts = header_.field == Field::pattern ? 0 : (header_.field == Field::complex ? 2 : 1);
    if (line_.count != indices + parts) {
      constexpr std::string_view kIndices[] = {"", "an index", "a row and a column"};
      constexpr std::string_view kValues[] = {"", "one value", "a real and an imaginary part"};
      return lines_.error("by the banner an entry is ", kIndices[indices],
                          indices > 0 && parts > 0 ? ", then " : "", kValues[parts], ", but this line has ",
                          line_.count, line_.count == 1 ? " field." : " fields.");
    }
    NumberText text{parts == 0 ? "1" : line_.words[indices]};
    if (parts == 2) text.imaginary = line_.words[indices + 1];
    if (header_.field == Field::integer && !is_integer_text(text.real)) {
      const double number = parse_real(text.real).value_or(0);
      if (number != std::floor(number))
        return lines_.error(quoted_excerpt(text.real), " is not an integer. Make the banner say \"real\".");
    }
    if (!parser_.parse(text, value.data())) return refusal(text, parts);
    if (header().symmetry == Symmetry::skew && has_no_negative(value)) {
      return lines_.error("the mirror image of ", text.real, " does not fit in ", name_of(header().type),
                          ". Read it as float64.");
    }
    return absl::OkStatus();
  }

  absl::Status check_diagonal(const Element& element) const {
    const Complex value = with_any_type(header().type, [&]<class T>() {
      return Complex(std::real(number_in<T>(element)), std::imag(number_in<T>(element)));
    });
    if (header().symmetry == Symmetry::skew && value != 0.0) {
      return lines_.error("a skew-symmetric matrix has only zeros on its diagonal.");
    }
    // Rounding leaves a trace of an imaginary part on the diagonal of a computed product.
    if (header().symmetry == Symmetry::hermitian && std::abs(value.imag()) > 1e-6 * std::abs(value.real())) {
      return lines_.error("a Hermitian matrix has only real numbers on its diagonal.");
    }
    return absl::OkStatus();
  }

  Element mirror_of(Element element) const {
    with_any_type(header().type, [&]<class T>() {
      auto value = number_in<T>(element);
      if (header().symmetry == Symmetry::skew) value = static_cast<T>(T{} - value);
      if (header().symmetry == Symmetry::hermitian && header_.field == Field::complex)
        value = conjugate(value);
      std::memcpy(element.data(), &value, sizeof(T));
    });
    return element;
  }

  absl::StatusOr<bool> finish() {
    if (line_.read(lines_)) {
      return lines_.error("there are more entries than the ", header_.entries, " that line ", size_line_,
                          " promises.");
    }
    if (!lines_.status().ok()) return lines_.status();
    return false;
  }

  LineReader lines_;
  MatrixMarketWords line_;

 private:
  bool has_no_negative(const Element& element) const {
    return with_any_type(header().type, [&]<class T>() {
      if (std::is_unsigned_v<T>) return number_in<T>(element) != T{};
      return std::is_integral_v<T> && number_in<T>(element) == std::numeric_limits<T>::min();
    });
  }

  absl::Status refusal(const NumberText& text, int parts) const {
    if (const std::string misfit = parser_.misfit(text); !misfit.empty()) {
      const std::string both = absl::StrCat(text.real, " ", text.imaginary);
      return lines_.error(quoted_excerpt(parts == 2 ? both : text.real), misfit);
    }
    return lines_.error(quoted_excerpt(parse_real(text.real) ? text.imaginary : text.real),
                        " is not a number that float64 can hold.");
  }

  MatrixMarketHeader header_;
  Index size_line_;
  ElementParser parser_;
  Index entries_read_ = 0;
};

class CoordinateReader final : public EntryReader {
 public:
  using EntryReader::EntryReader;

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (all_read()) return finish();
    chunk.kind = MatrixChunk::Kind::entries;
    chunk.rows.clear();
    chunk.cols.clear();
    chunk.data.clear();
    const Index most = kMatrixChunkBytes / (element_size() + 2 * Index{sizeof(Index)});
    while (!all_read() && std::ssize(chunk.rows) + 2 <= most) {
      if (absl::Status added = add_entry(chunk); !added.ok()) return added;
    }
    return true;
  }

 private:
  absl::Status add_entry(MatrixChunk& chunk) {
    const int indices = header().vector ? 1 : 2;
    Element value;
    if (absl::Status read = read_entry(indices, value); !read.ok()) return read;
    std::array<Index, 2> place = {};
    for (int k = 0; k < indices; ++k) {
      const Index index = line_.integer(k).value_or(0);
      const Index extent = k == 0 ? header().rows : header().cols;
      if (index < 1 || index > extent) {
        return lines_.error(k == 0 ? "row " : "column ", quoted_excerpt(line_.words[k]),
                            " is out of range: it must be a whole number from 1 to ", extent, ".");
      }
      place[k] = index - 1;
    }
    const auto [row, col] = place;
    append(chunk, row, col, value);
    if (header().symmetry == Symmetry::general) return absl::OkStatus();
    if (row == col) return check_diagonal(value);
    append(chunk, col, row, mirror_of(value));
    // A file with both triangles would have every element counted twice.
    (row > col ? line_below_ : line_above_) = lines_.number();
    if (line_below_ == 0 || line_above_ == 0) return absl::OkStatus();
    return lines_.error("this entry and that of line ", std::min(line_below_, line_above_),
                        " are on opposite sides of the diagonal, but the banner promises one triangle. ",
                        "Keep one, or make the banner say \"general\".");
  }

  void append(MatrixChunk& chunk, Index i, Index j, Element value) const {
    chunk.rows.push_back(i);
    chunk.cols.push_back(j);
    chunk.data.append(value.data(), element_size());
  }

  // The last lines with an entry below and above the diagonal, or 0.
  Index line_below_ = 0;
  Index line_above_ = 0;
};

// With a symmetry, the file holds each column from the diagonal down. Each piece of one then goes out twice:
// as it is, and mirrored into a row.
class ArrayReader final : public EntryReader {
 public:
  ArrayReader(LineReader lines, const MatrixMarketHeader& header) : EntryReader(std::move(lines), header) {
    if (!packed()) raster_ = Raster({0, 0, header.matrix.rows, header.matrix.cols}, true, header.matrix.type);
  }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (!mirror_.data.empty()) {
      std::swap(chunk, mirror_);
      mirror_.data.clear();
      return true;
    }
    if (all_read()) return finish();
    if (raster_.done()) {
      const Index row = next_column_ + (header().symmetry == Symmetry::skew ? 1 : 0);
      raster_ = Raster({row, next_column_++, header().rows - row, 1}, true, header().type);
    }
    raster_.advance(chunk);
    const Rectangle& area = chunk.area;
    const Index on_diagonal = packed() && area.row == area.col ? 1 : 0;
    for (Index k = 0; k < area.size(); ++k) {
      Element value;
      if (absl::Status read = read_entry(0, value); !read.ok()) return read;
      std::memcpy(&chunk.data[k * element_size()], value.data(), element_size());
      if (k < on_diagonal) {
        if (absl::Status diagonal = check_diagonal(value); !diagonal.ok()) return diagonal;
      } else if (packed()) {
        value = mirror_of(value);
        mirror_.data.append(value.data(), element_size());
      }
    }
    mirror_.area = {area.col, area.row + on_diagonal, 1, area.rows - on_diagonal};
    return true;
  }

 private:
  bool packed() const { return header().symmetry != Symmetry::general; }

  Raster raster_;
  Index next_column_ = 0;
  MatrixChunk mirror_;
};

// Goes through the entries of a file of integers.
bool needs_int64(LineReader& lines) {
  for (std::string_view line; lines.next(line);) {
    if (line.size() <= std::numeric_limits<double>::digits10) continue;
    MatrixMarketWords entry;
    entry.split(line);
    if (entry.count > 0 && entry.count <= 3 && is_rounded_integer(entry.words[entry.count - 1])) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_matrix_market(LineReader lines,
                                                                 std::optional<ElementType> type) {
  absl::StatusOr<MatrixMarketHeader> header = read_matrix_market_header(lines);
  if (header.ok() && !type && header->field == Field::integer) {
    if (needs_int64(lines)) type = ElementType::int64;
    lines.rewind();
    header = read_matrix_market_header(lines);
  }
  if (!header.ok()) return header.status();
  if (type) header->matrix.type = *type;
  if (header->coordinate) return std::make_unique<CoordinateReader>(std::move(lines), *header);
  return std::make_unique<ArrayReader>(std::move(lines), *header);
}

}  // namespace tileyard
