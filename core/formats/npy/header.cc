#include "core/formats/npy/header.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <charconv>
#include <cstring>
#include <vector>

#include "core/byte_count.h"
#include "core/formats/input_file.h"

namespace tileyard {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kLongestHeader = Index{1} << 20;

// The Python literal that describes the array: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }.
class Dictionary {
 public:
  explicit Dictionary(std::string_view text) : rest_(text) {}

  // On failure, unparsed() says where.
  bool parse() {
    if (!take("{")) return false;
    while (!take("}")) {
      const std::optional<std::string_view> key = string();
      if (!key || !take(":") || !value(*key)) return false;
      if (!take(",") && !rest_.starts_with('}')) return false;
    }
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return rest_.empty() && description && fortran_order && has_shape_;
  }
  std::string_view unparsed() const { return rest_; }

  std::optional<std::string_view> description;
  std::optional<bool> fortran_order;
  std::vector<Index> shape;
  // The elements have named fields.
  bool structured = false;

 private:
  bool take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::optional<std::string_view> string() {
    const char quote = take("'") ? '\'' : '"';
    if (quote == '"' && !take("\"")) return std::nullopt;
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool value(std::string_view key) {
    if (key == "descr") {
      structured = take("[");
      description = string();
      return description && !structured;
    }
    if (key == "fortran_order") {
      fortran_order = take("True");
      return *fortran_order || take("False");
    }
    if (key != "shape" || !take("(")) return false;
    has_shape_ = true;
    shape.clear();
    while (!take(")")) {
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc() || extent < 0) return false;
      shape.push_back(extent);
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2 wrote this after a long integer.
      if (!take(",") && !rest_.starts_with(')')) return false;
    }
    return true;
  }

  std::string_view rest_;
  bool has_shape_ = false;
};

absl::StatusOr<NpyHeader> interpret(std::string_view text, Index data_offset, const std::string& name) {
  Dictionary dictionary(text);
  const bool parsed = dictionary.parse();
  if (dictionary.structured) {
    return bad_file(name, " holds records with named fields. Save a plain array of numbers.");
  }
  if (!parsed || !dictionary.description) {
    return bad_file(name, " has a damaged header at byte ", data_offset - std::ssize(dictionary.unparsed()),
                    ". Save it again with numpy.save.");
  }
  const std::optional<NpyDtype> dtype = NpyDtype::parse(*dictionary.description);
  if (!dtype) {
    return bad_file(name, " holds elements of type ", quoted_excerpt(*dictionary.description),
                    ", which Tileyard cannot hold. Convert it first, as with astype(float).");
  }
  const std::vector<Index>& shape = dictionary.shape;
  if (shape.size() > TY_MAX_DIMENSIONS) {
    return bad_file(name, " has ", shape.size(), " dimensions. Reshape it to at most ", TY_MAX_DIMENSIONS,
                    ".");
  }
  Index cols = 1;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) {
    if (__builtin_mul_overflow(cols, shape[axis], &cols))
      return bad_file(name, " claims ", absl::StrJoin(shape, " x "), " elements, which no memory holds.");
  }
  return NpyHeader{.matrix = MatrixHeader::of(shape, dtype->element_type()),
                   .column_major = dictionary.fortran_order.value_or(false),
                   .dtype = *dtype,
                   .data_offset = data_offset};
}

absl::Status check_length(const NpyHeader& header, Index length, const std::string& name) {
  const Index held = length - header.data_offset;
  Index claimed = 0;
  if (__builtin_mul_overflow(header.matrix.rows, header.matrix.cols, &claimed) ||
      __builtin_mul_overflow(claimed, header.dtype.size, &claimed) || claimed > held) {
    const double bytes = static_cast<double>(header.matrix.rows) * static_cast<double>(header.matrix.cols) *
                         static_cast<double>(header.dtype.size);
    return bad_file(name, " is cut short at byte ", length, ": its header claims ", header.matrix.rows, " x ",
                    header.matrix.cols, " elements, or ", format_bytes(bytes), ", but it holds ",
                    format_bytes(static_cast<double>(held)), ". Copy or save it again.");
  }
  // As in numpy.load, what follows the array is no concern of ours.
  return absl::OkStatus();
}

}  // namespace

Index NpyHeader::place_of_column(Index col) const {
  if (!shuffles_columns()) return col;
  Index place = 0;
  for (std::size_t axis = matrix.extents.size() - 1; axis > 0; col /= matrix.extents[axis--])
    place = place * matrix.extents[axis] + col % matrix.extents[axis];
  return place;
}

absl::StatusOr<NpyHeader> read_npy_header(const std::string& path) {
  const absl::StatusOr<Descriptor> file = open_input(path);
  if (!file.ok()) return file.status();
  return read_npy_header(file->number(), path);
}

absl::StatusOr<NpyHeader> read_npy_header(int descriptor, const std::string& name) {
  const absl::StatusOr<Index> length = length_of_input(descriptor, name);
  if (!length.ok()) return length.status();
  const auto read = [&](Index offset, std::span<char> into) {
    return read_exactly(descriptor, name, offset, into);
  };
  return read_npy_header(read, *length, name);
}

absl::StatusOr<NpyHeader> read_npy_header(absl::FunctionRef<absl::Status(Index, std::span<char>)> read,
                                          Index length, const std::string& name) {
  // The magic string, two bytes of version, and the dictionary's length in two bytes or, after version 1,
  // four.
  std::string start(std::min<Index>(length, 10), '\0');
  if (absl::Status got = read(0, start); !got.ok()) return got;
  if (start.starts_with("PK")) {
    return bad_file(name, " is a zip archive, as numpy.savez writes. End its name in .npz.");
  }
  if (!kMagic.starts_with(start.substr(0, kMagic.size()))) {
    return bad_file(name, " is not a .npy file: it starts with ", quoted_excerpt(start),
                    " at byte 0. Give it the extension of its format.");
  }
  const auto cut_short = [&] {
    return bad_file(name, " is cut short at byte ", length, ", in its header. Copy or save it again.");
  };
  if (length < 12) return cut_short();
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) {
    return bad_file(name, " has .npy version ", version, " at byte 6. Save it in version 1, 2 or 3.");
  }
  const Index text_offset = version == 1 ? 10 : 12;
  start.resize(text_offset);
  if (absl::Status got = read(10, std::span<char>(start).subspan(10)); !got.ok()) return got;
  Index text_size = 0;
  std::memcpy(&text_size, &start[8], text_offset - 8);
  if (text_size > kLongestHeader) {
    return bad_file(name, " has a damaged header at byte 8. Save it again with numpy.save.");
  }
  if (text_offset + text_size > length) return cut_short();

  std::string text(text_size, '\0');
  if (absl::Status got = read(text_offset, text); !got.ok()) return got;
  absl::StatusOr<NpyHeader> header = interpret(text, text_offset + text_size, name);
  if (!header.ok()) return header;
  if (absl::Status whole = check_length(*header, length, name); !whole.ok()) return whole;
  return header;
}

std::string make_npy_header(const MatrixHeader& matrix, bool column_major) {
  std::string text =
      absl::StrCat("{'descr': '", NpyDtype::of(matrix.type).description(),
                   "', 'fortran_order': ", column_major && !matrix.vector ? "True" : "False", ", 'shape': (",
                   absl::StrJoin(matrix.shape(), ", "), matrix.vector ? "," : "", "), }");
  // Enough for any two extents, and for more if their product has 64 bits.
  constexpr std::size_t kSize = 128;
  constexpr std::size_t kTextSize = kSize - 10;
  text.resize(kTextSize - 1, ' ');
  return absl::StrCat(kMagic, std::string{1, 0, kTextSize, 0}, text, "\n");
}

}  // namespace tileyard
