#include "core/formats/mat_level.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/formats/input_file.h"

namespace tileyard {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF\r\n\x1A\n";
// MATLAB's own header takes up this much before that of HDF5.
constexpr std::size_t kMatUserBlockBytes = 512;
// After a line of text, the header has its version and a mark of the byte order here.
constexpr std::size_t kMatVersionOffset = 124;

bool has_at(std::string_view bytes, std::size_t offset, std::string_view wanted) {
  return offset <= bytes.size() && bytes.substr(offset).starts_with(wanted);
}

bool has_mat_version(std::string_view start, char version) {
  return has_at(start, kMatVersionOffset, std::string{'\0', version, 'I', 'M'}) ||
         has_at(start, kMatVersionOffset, std::string{version, '\0', 'M', 'I'});
}

// Level 4 has no signature. It starts with five integers that describe the first variable, in either order.
bool looks_like_level_four(std::string_view start, bool big_endian) {
  std::array<std::uint32_t, 5> fields{};
  if (start.size() < sizeof fields) return false;
  std::memcpy(fields.data(), start.data(), sizeof fields);
  for (std::uint32_t& field : fields) field = big_endian ? __builtin_bswap32(field) : field;
  const auto [type_code, rows, cols, is_imaginary, name_length] = fields;
  return type_code < 5000 && is_imaginary <= 1 && name_length >= 1 && name_length <= 4096;
}

}  // namespace

absl::StatusOr<MatLevel> mat_level_of(const std::string& path) {
  const absl::StatusOr<Descriptor> file = open_input(path);
  if (!file.ok()) return file.status();
  const absl::StatusOr<Index> length = length_of_input(file->number(), path);
  if (!length.ok()) return length.status();
  std::string start(std::min<std::size_t>(*length, kMatUserBlockBytes + kHdf5Signature.size()), '\0');
  if (absl::Status read = read_exactly(file->number(), path, 0, start); !read.ok()) return read;

  if (has_at(start, 0, kHdf5Signature) || has_at(start, kMatUserBlockBytes, kHdf5Signature) ||
      has_mat_version(start, 2) || start.starts_with("MATLAB 7.3 MAT-file")) {
    return MatLevel::hdf5;
  }
  if (has_mat_version(start, 1) || start.starts_with("MATLAB 5.0 MAT-file")) return MatLevel::five;
  if (looks_like_level_four(start, false) || looks_like_level_four(start, true)) return MatLevel::four;
  return MatLevel::none;
}

}  // namespace tileyard
