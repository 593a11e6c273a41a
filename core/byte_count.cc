#include "core/byte_count.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>

namespace tileyard {
namespace {
constexpr std::string_view kPrefixes = "KMGTPE";
}

std::string format_bytes(double bytes) {
  std::string unit = "B";
  for (const char prefix : kPrefixes) {
    if (bytes < 1024) break;
    bytes /= 1024;
    unit = std::string(1, prefix) + "iB";
  }
  std::array<char, 32> number{};
  (void)std::snprintf(number.data(), number.size(), "%.4g", bytes);
  return std::string(number.data()) + " " + unit;
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
  double bytes = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] =
      std::from_chars(text.data(), end, bytes);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  if (error != std::errc()) return std::nullopt;
  std::string unit;
  for (const char c : std::string_view(rest, end)) {
    if (c != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  }
  if (!unit.empty() && unit != "B") {
    const std::size_t power = kPrefixes.find(unit[0]);
    const std::string tail = unit.substr(1);
    if (power == std::string_view::npos || !(tail.empty() || tail == "B" || tail == "IB"))
      return std::nullopt;
    bytes = std::ldexp(bytes, 10 * static_cast<int>(power + 1));
  }
  if (std::isnan(bytes) || bytes < 0 || bytes > 0x1p62) return std::nullopt;
  return static_cast<std::int64_t>(bytes);
}

}  // namespace tileyard
