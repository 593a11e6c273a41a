#include "client/cli/syntax/arguments.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/cli/terminal/failure.h"

namespace tileyard {

std::vector<std::string> Arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string Arguments::text(std::string_view name, const std::string& fallback) const {
  return has(name) ? all(name).back() : fallback;
}

std::optional<std::int64_t> Arguments::integer(std::string_view name, std::int64_t least,
                                               std::int64_t most) const {
  if (!has(name)) return std::nullopt;
  std::int64_t value = 0;
  if (absl::SimpleAtoi(text(name), &value) && value >= least && value <= most) return value;
  throw bad_input(
      name, " must be a whole number ",
      most == kNoLimit ? absl::StrCat("of at least ", least) : absl::StrCat("from ", least, " to ", most),
      ", not '", text(name), "'");
}

std::optional<double> Arguments::number(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  double value = 0;
  if (absl::SimpleAtod(text(name), &value) && std::isfinite(value) && value >= 0) return value;
  throw bad_input(name, " must be a number of at least 0, not '", text(name), "'");
}

std::string Arguments::choice(std::string_view name, const std::vector<std::string>& choices) const {
  if (!has(name) || std::ranges::find(choices, text(name)) != choices.end()) return text(name);
  throw bad_input(name, " must be one of ", absl::StrJoin(choices, ", "), ", not '", text(name), "'");
}

}  // namespace tileyard
