#include "client/cli/terminal/console.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "client/cli/terminal/failure.h"
#include "core/control_characters.h"
#include "core/utf8.h"

namespace tileyard {
namespace {

// In characters.
std::size_t width_of(std::string_view text) { return decode_utf8(text).size(); }

std::string plain_lines(std::string_view text) {
  return replace_controls(text, [](char32_t c) { return c == '\n' ? "\n" : (c == '\t' ? "\t" : "?"); });
}

}  // namespace

void print(const Report& report, bool as_json) {
  const std::string text = as_json ? Json(report.json).text() + "\n" : plain_lines(report.text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw bad_input("cannot write to standard output: ", std::generic_category().message(errno));
  }
}

void note(std::string_view text) { absl::FPrintF(stderr, "tileyard: %s\n", plain_text(text)); }

void warn(std::string_view text) { note(absl::StrCat("warning: ", text, text.ends_with('.') ? "" : ".")); }

std::string plain_text(std::string_view text) {
  return replace_controls(text, [](char32_t) { return "?"; });
}

std::string format_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width_of(plain_text(row[i])));
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = plain_text(row[i]);
      line.append(cell).append(widths[i] - width_of(cell) + 2, ' ');
    }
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
