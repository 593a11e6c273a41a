#include "core/formats/npy/dtype.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/formats/input_file.h"

namespace tileyard {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are little-endian everywhere");

template <class From, class To>
void convert_run(const std::byte* from, Index count, bool swap, std::byte* to) {
  for (Index k = 0; k < count; ++k, from += sizeof(From), to += sizeof(To)) {
    std::array<std::byte, sizeof(From)> raw;
    std::memcpy(raw.data(), from, sizeof(From));
    if (swap) std::ranges::reverse(raw);
    const auto value = static_cast<To>(std::bit_cast<From>(raw));
    std::memcpy(to, &value, sizeof(To));
  }
}

// Any byte but 0 is true, as in NumPy.
struct Truth {
  std::uint8_t byte;
  explicit operator bool() const { return byte != 0; }
};

}  // namespace

std::optional<NpyDtype> NpyDtype::parse(std::string_view description) {
  const bool big_endian = description.starts_with('>');
  if (description.find_first_of("<>|=") == 0) description.remove_prefix(1);
  constexpr std::string_view known[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                        "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  if (std::ranges::find(known, description) == std::end(known)) return std::nullopt;
  return NpyDtype{description[0], description == "c16" ? 16 : description[1] - '0', big_endian};
}

NpyDtype NpyDtype::of(ElementType type) {
  if (type == ElementType::boolean) return {'b', 1};
  if (is_integer(type)) return {is_unsigned(type) ? 'u' : 'i', size_of(type)};
  return {is_complex(type) ? 'c' : 'f', size_of(type)};
}

std::string NpyDtype::description() const {
  return std::string{size == 1 ? '|' : (big_endian ? '>' : '<'), kind} + std::to_string(size);
}

ElementType NpyDtype::element_type() const {
  switch (kind) {
    case 'f':
      return size == 8 ? ElementType::float64 : ElementType::float32;
    case 'c':
      return size == 16 ? ElementType::complex128 : ElementType::complex64;
    case 'b':
      return ElementType::boolean;
    case 'u':
      if (size >= 4) return ElementType::int64;
      return size == 2 ? ElementType::uint16 : ElementType::uint8;
    default:
      if (size >= 4) return size == 8 ? ElementType::int64 : ElementType::int32;
      return size == 2 ? ElementType::int16 : ElementType::int8;
  }
}

bool NpyDtype::is_plain_copy() const {
  return kind != 'b' && size == size_of(element_type()) && (size == 1 || !big_endian);
}

void NpyDtype::convert(const std::byte* from, Index count, std::byte* to) const {
  if (count == 0) return;
  const auto run = [&]<class From, class To>(From, To, Index parts = 1) {
    convert_run<From, To>(from, count * parts, big_endian, to);
  };
  if (is_plain_copy()) {
    std::memcpy(to, from, count * size);
  } else if (kind == 'b') {
    run(Truth{}, bool{});
  } else if (kind == 'u' && size == 4) {
    run(std::uint32_t{}, std::int64_t{});
  } else if (kind == 'f' && size == 2) {
    run(_Float16{}, float{});
  } else {
    // Only the order of the bytes differs.
    const Index parts = kind == 'c' ? 2 : 1;
    if (size == 2 * parts) run(std::uint16_t{}, std::uint16_t{}, parts);
    if (size == 4 * parts) run(std::uint32_t{}, std::uint32_t{}, parts);
    if (size == 8 * parts) run(std::uint64_t{}, std::uint64_t{}, parts);
  }
}

absl::Status check_uint64(const void* elements, const Rectangle& area, bool column_major,
                          const std::string& name) {
  for (Index k = 0; k < area.size(); ++k) {
    std::uint64_t number = 0;
    std::memcpy(&number, static_cast<const char*>(elements) + k * sizeof number, sizeof number);
    if (std::in_range<std::int64_t>(number)) continue;
    const Index row = area.row + (column_major ? k % area.rows : k / area.cols);
    const Index col = area.col + (column_major ? k / area.rows : k % area.cols);
    return bad_file(name, ", row ", row + 1, ", column ", col + 1, ": ", number,
                    " does not fit in int64. Save the array as float64 if its numbers may be rounded.");
  }
  return absl::OkStatus();
}

}  // namespace tileyard
