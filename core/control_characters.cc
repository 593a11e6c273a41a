#include "core/control_characters.h"

#include <absl/strings/str_format.h>
#include <utf8_validity.h>

#include <bit>

namespace tileyard {
namespace {

bool is_control(char32_t c) {
  const auto within = [&](char32_t first, char32_t last) { return c >= first && c <= last; };
  return c < 0x20 || within(0x7f, 0x9f) || c == 0x61c || within(0x200e, 0x200f) || within(0x2028, 0x202e) ||
         within(0x2066, 0x2069);
}

}  // namespace

std::string replace_controls(std::string_view text, absl::FunctionRef<std::string(char32_t)> stand_in) {
  std::string replaced;
  for (std::size_t at = 0, length = 0; at < text.size(); at += length) {
    const auto first = static_cast<unsigned char>(text[at]);
    const int ones = std::countl_one(first);
    length = ones == 0 ? 1 : ones;
    const std::string_view character = text.substr(at, length);
    if (ones > 0 && !utf8_range::IsStructurallyValid(character)) {
      replaced += '?';
      length = 1;
      continue;
    }
    char32_t code = first & (0x7fU >> ones);
    for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3f);
    if (is_control(code))
      replaced += stand_in(code);
    else
      replaced += character;
  }
  return replaced;
}

std::string escape_controls_in_json(std::string_view json) {
  return replace_controls(json, [](char32_t c) { return absl::StrFormat("\\u%04x", std::uint32_t{c}); });
}

}  // namespace tileyard
