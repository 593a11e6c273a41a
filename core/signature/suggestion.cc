#include "core/signature/suggestion.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tileyard {
namespace {

// Levenshtein's, ignoring case.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace =
          diagonal + (absl::ascii_tolower(c) == absl::ascii_tolower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replace, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view given, const std::vector<std::string>& known) {
  constexpr std::size_t kLongest = 64;
  constexpr std::size_t kFew = 12;
  const std::string* nearest = nullptr;
  std::size_t least = std::min(given.size(), std::max<std::size_t>(3, given.size() / 3 + 1));
  for (const std::string& name : known) {
    if (given.size() > kLongest || name.size() > kLongest) continue;
    if (const std::size_t d = distance(given, name); d < least) {
      least = d;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return "; did you mean '" + *nearest + "'?";
  return known.empty() || known.size() > kFew ? "" : "; choose from " + absl::StrJoin(known, ", ");
}

}  // namespace tileyard
