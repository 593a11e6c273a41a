// Between bytes and characters. File names and plugins' messages are any bytes, but protobuf takes only
// UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace tileyard {

inline constexpr char32_t kReplacementCharacter = 0xfffd;

// With the replacement character for what is not UTF-8.
std::u32string decode_utf8(std::string_view bytes);
std::string encode_utf8(std::u32string_view characters);

inline std::string valid_utf8(std::string_view bytes) { return encode_utf8(decode_utf8(bytes)); }

}  // namespace tileyard
