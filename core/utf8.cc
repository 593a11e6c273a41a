#include "core/utf8.h"

#include <algorithm>
#include <boost/parser/transcode_view.hpp>
#include <iterator>

namespace tileyard {

// The decoders of Boost.Nowide and Boost.Locale would swallow the letter after a stray byte.
std::u32string decode_utf8(std::string_view bytes) {
  std::u32string characters;
  std::ranges::copy(bytes | boost::parser::as_utf32, std::back_inserter(characters));
  return characters;
}

std::string encode_utf8(std::u32string_view characters) {
  std::string bytes;
  std::ranges::copy(characters | boost::parser::as_utf8, std::back_inserter(bytes));
  return bytes;
}

}  // namespace tileyard
