#include "core/formats/hdf5/lzf.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>

namespace tileyard {
namespace {

constexpr H5Z_filter_t kFilterNumber = 32000;

// The data are a sequence of items, each of which starts with a byte LLLDDDDD. If L is 0, then D + 1 bytes
// follow as they are. Otherwise the item repeats L + 2 bytes of the output: if L is 7 the next byte adds to
// it, and D with one more byte says how far back they start.
//
// Returns the size of the output, or 0 if the data are damaged. With a null `out` it only measures.
std::size_t decompress(std::span<const std::uint8_t> in, std::uint8_t* out) {
  std::size_t size = 0;
  for (std::size_t at = 0; at < in.size();) {
    const std::size_t high = in[at] >> 5, low = in[at] & 31;
    const std::size_t following = high == 0 ? low + 1 : (high == 7 ? 2 : 1);
    if (following >= in.size() - at) return 0;
    const std::span<const std::uint8_t> item = in.subspan(at + 1, following);
    at += 1 + following;
    if (high == 0) {
      if (out != nullptr) std::memcpy(out + size, item.data(), item.size());
      size += item.size();
      continue;
    }
    const std::size_t length = high + 2 + (high == 7 ? item.front() : 0);
    const std::size_t distance = (low << 8) + item.back() + 1;
    if (distance > size) return 0;
    // The two stretches may overlap, which repeats a pattern.
    for (std::size_t k = size; out != nullptr && k < size + length; ++k) out[k] = out[k - distance];
    size += length;
  }
  return size;
}

// The library's buffers come from malloc.
std::size_t filter(unsigned flags, std::size_t /*parameter_count*/, const unsigned* /*parameters*/,
                   std::size_t bytes, std::size_t* buffer_size, void** buffer) {
  const std::span in(static_cast<const std::uint8_t*>(*buffer), bytes);
  const std::size_t size = (flags & H5Z_FLAG_REVERSE) != 0 ? decompress(in, nullptr) : 0;
  void* const out = size > 0 ? std::malloc(size) : nullptr;
  if (out == nullptr) return 0;
  decompress(in, static_cast<std::uint8_t*>(out));
  std::free(*buffer);
  *buffer = out;
  *buffer_size = size;
  return size;
}

}  // namespace

const H5Z_class2_t* hdf5_lzf_filter() {
  static constexpr H5Z_class2_t kClass{.version = H5Z_CLASS_T_VERS,
                                       .id = kFilterNumber,
                                       .encoder_present = 0,
                                       .decoder_present = 1,
                                       .name = "lzf",
                                       .filter = filter};
  return &kClass;
}

}  // namespace tileyard
