// File names are any bytes, but the texts of a request must be UTF-8.
#pragma once

#include <utf8_validity.h>

#include <string>

namespace tileyard {

// With "?" for each byte that does not belong.
inline std::string valid_utf8(std::string text) {
  for (std::size_t at = 0;
       (at += utf8_range::SpanStructurallyValid(std::string_view(text).substr(at))) < text.size();) {
    text[at] = '?';
  }
  return text;
}

}  // namespace tileyard
