#include <catch2/catch_test_macros.hpp>

#include "core/control_characters.h"
#include "core/utf8.h"

namespace tileyard {
namespace {

std::string plain(std::string_view text) {
  return replace_controls(text, [](char32_t) { return "?"; });
}

TEST_CASE("UTF-8 stays as it is") {
  for (const char* text : {"", "plain", "zo\u00eb \u4e0d \U0001f600 \U0010ffff \ufffd"})
    CHECK(valid_utf8(text) == text);
  CHECK(decode_utf8("\u00eb\U0001f600") == U"\u00eb\U0001f600");
}

TEST_CASE("a stray byte takes none of its neighbours with it") {
  CHECK(valid_utf8("caf\xe9.npy") == "caf\ufffd.npy");
  CHECK(valid_utf8("\xf0\"\n\u00eb") == "\ufffd\"\n\u00eb");
  CHECK(valid_utf8("cut \xe4\xb8") == "cut \ufffd");
}

TEST_CASE("no spelling of a control character reaches a terminal") {
  CHECK(plain("a\x1b[2J\u009b\u202ez\u202c") == "a?[2J??z?");
  // A bare C1 byte, two overlong forms of ESC, a surrogate, and a number beyond Unicode.
  for (const char* bytes : {"\x9b", "\xc0\x9b", "\xe0\x80\x9b", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    CHECK(plain(bytes).starts_with('?'));
    CHECK(plain(bytes).find_first_not_of('?') == std::string::npos);
  }
}

TEST_CASE("JSON keeps control characters as escapes") {
  CHECK(escape_controls_in_json("\"\x7f\u2028\u00eb\"") == "\"\\u007f\\u2028\u00eb\"");
}

}  // namespace
}  // namespace tileyard
