#include "client/cli/console.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "client/cli/failure.h"

namespace tileyard {
namespace {

// The length in UTF-8 of the control character that `text` starts with, or 0.
std::size_t control_bytes(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const auto within = [&](std::size_t i, int first, int last) { return byte(i) >= first && byte(i) <= last; };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && within(1, 0x80, 0x9f)) return 2;  // U+0080 to U+009F
  // U+2028 to U+202E, and U+2066 to U+2069
  const bool turns = (byte(1) == 0x80 && within(2, 0xa8, 0xae)) || (byte(1) == 0x81 && within(2, 0xa6, 0xa9));
  return byte(0) == 0xe2 && turns ? 3 : 0;
}

// In characters.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(const Report& report, bool as_json) {
  const std::string text = as_json ? Json(report.json).text() + "\n" : report.text;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw bad_input("cannot write to standard output: ", std::generic_category().message(errno));
  }
}

void note(std::string_view text) { absl::FPrintF(stderr, "tileyard: %s\n", plain_text(text)); }

void warn(std::string_view text) { note(absl::StrCat("warning: ", text, text.ends_with('.') ? "" : ".")); }

std::string plain_text(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t control = control_bytes(text);
    plain += control > 0 ? '?' : text.front();
    text.remove_prefix(std::max<std::size_t>(control, 1));
  }
  return plain;
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line.append(plain_text(row[i])).append(widths[i] - width_of(row[i]) + 2, ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    text.append(line).append("\n");
  }
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995) return absl::StrFormat("%.3g ms", seconds * 1e3);
  if (seconds < 100) return absl::StrFormat("%.3g s", seconds);
  const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e15));
  if (whole < 3600) return absl::StrFormat("%d min %02d s", whole / 60, whole % 60);
  return absl::StrFormat("%d h %02d min", whole / 3600, whole / 60 % 60);
}

}  // namespace tileyard
