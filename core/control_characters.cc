#include "core/control_characters.h"

#include <absl/strings/str_format.h>

#include "core/utf8.h"

namespace tileyard {
namespace {

bool is_control(char32_t c) {
  const auto within = [&](char32_t first, char32_t last) { return c >= first && c <= last; };
  return c < 0x20 || within(0x7f, 0x9f) || c == 0x61c || within(0x200e, 0x200f) || within(0x2028, 0x202e) ||
         within(0x2066, 0x2069);
}

}  // namespace

std::string replace_controls(std::string_view text, absl::FunctionRef<std::string(char32_t)> stand_in) {
  std::u32string replaced;
  for (const char32_t c : decode_utf8(text)) {
    if (is_control(c) || c == kReplacementCharacter)
      replaced += decode_utf8(stand_in(c));
    else
      replaced += c;
  }
  return encode_utf8(replaced);
}

std::string escape_controls_in_json(std::string_view json) {
  return replace_controls(json, [](char32_t c) { return absl::StrFormat("\\u%04x", std::uint32_t{c}); });
}

}  // namespace tileyard
