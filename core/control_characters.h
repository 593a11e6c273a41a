// The characters that a terminal acts on, or that turn the direction of the text after them.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>

namespace tileyard {

// Puts what `stand_in` gives in the place of each, and of what is not UTF-8, which comes as U+FFFD.
std::string replace_controls(std::string_view text, absl::FunctionRef<std::string(char32_t)> stand_in);

// The same JSON value, with an escape for each. It must be on one line.
std::string escape_controls_in_json(std::string_view json);

}  // namespace tileyard
