// Users' names as the text of a page.
#pragma once

#include <absl/strings/str_replace.h>

#include <string>

#include "client/cli/terminal/console.h"

namespace tileyard {

// Safe in an element and in a quoted attribute, of HTML and of SVG.
inline std::string html_text(std::string_view text) {
  return absl::StrReplaceAll(
      plain_text(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace tileyard
