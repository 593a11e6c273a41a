#include "core/formats/text/table_cells.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

namespace tileyard {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

// Whether the text, from its #, starts with what a spreadsheet shows in place of a number: #DIV/0!, #N/A and
// their like in any language, or #### in a narrow column. Taking it for a comment would drop a row.
bool starts_with_spreadsheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  const std::string_view word = text.substr(0, text.find_first_of(",;| \t"));
  if (word.size() > 1 && word.find_first_not_of('#') == kNone)
    return absl::StripAsciiWhitespace(text) == word || text[word.size()] != ' ';
  if (word.starts_with("#N/") || word == "#NV" || word == "#NA") return true;
  return word.size() > 3 && (word.ends_with('!') || word.ends_with('?')) &&
         std::ranges::none_of(word, absl::ascii_islower);
}

// The place of the first `one` or `other` that is not inside quotes.
std::size_t find_unquoted(std::string_view line, std::size_t from, char one, char other) {
  bool quoted = false;
  for (std::size_t k = from; k < line.size(); ++k) {
    if (line[k] == '"') quoted = !quoted;
    if (!quoted && (line[k] == one || line[k] == other)) return k;
  }
  return kNone;
}

// Whether blanks with no comma beside them stand between two numbers.
bool has_gap(std::string_view line) {
  for (std::size_t k = 0; (k = find_unquoted(line, k, ' ', '\t')) != kNone;) {
    const std::size_t start = k;
    k = line.find_first_not_of(" \t", k);
    if (start == 0 || k == kNone || line[start - 1] == ',' || line[k] == ',') continue;
    const bool tab = line.substr(start, k - start).find('\t') != kNone;
    if (tab || (!absl::ascii_isalpha(line[start - 1]) && !absl::ascii_isalpha(line[k]))) return true;
  }
  return false;
}

}  // namespace

LineKind classify_line(std::string_view& line) {
  // 0x1A ends a file from DOS.
  const std::size_t start = line.find_first_not_of(" \t\f\x1A");
  if (start == kNone) return LineKind::blank;
  if (line[start] == '%') return LineKind::comment;
  if (line.find('#', start) != kNone) {
    const std::string_view text = absl::StripAsciiWhitespace(line);
    if (text.size() > 2 && text.find_first_not_of('#') == kNone) return LineKind::hashes;
    if (text == "##") return LineKind::comment;
    const std::size_t hash = find_unquoted(line, 0, '#', '#');
    const bool starts_word = hash == start || (hash != kNone && is_blank(line[hash - 1]));
    if (starts_word && !starts_with_spreadsheet_error(line.substr(hash))) {
      if (hash == start) return LineKind::comment;
      line = line.substr(0, hash);
    }
  }
  // This is how a table of one column shows an empty cell.
  if (line == "\"\"") return LineKind::cells;
  return line.find_first_not_of(" \t\f,;|\"\x1A") == kNone ? LineKind::empty_cells : LineKind::cells;
}

bool next_table_line(LineReader& lines, std::string_view& line) {
  while (lines.next(line)) {
    if (classify_line(line) == LineKind::cells) return true;
  }
  return false;
}

void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  for (std::size_t start = 0; start < line.size();) {
    const std::size_t end =
        std::min(find_unquoted(line, start, separator, separator == kBlanks ? '\t' : separator), line.size());
    std::string_view cell = absl::StripAsciiWhitespace(line.substr(start, end - start));
    start = end + 1;
    if (cell.empty() && separator == kBlanks) continue;
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') {
      cell = absl::StripAsciiWhitespace(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

char guess_separator(std::string_view line) {
  const auto has = [&](char c) { return find_unquoted(line, 0, c, c) != kNone; };
  if (has(';')) return ';';
  if (has('|')) return '|';
  return has(',') && !has_gap(line) ? ',' : kBlanks;
}

bool resembles_number(std::string_view cell) {
  constexpr std::string_view kWords[] = {"na", "n/a", "nan", "null", "none", "inf", "infinity", "?"};
  if (cell.empty()) return false;
  if (starts_with_spreadsheet_error(cell)) return true;
  // The wide digits of East Asian text.
  if (cell >= "\uFF10" && cell < "\uFF1A") return true;
  // Past signs, brackets, currency symbols and a leading decimal mark.
  while (!cell.empty() && !absl::ascii_isalnum(cell[0]) && cell[0] != '?') cell.remove_prefix(1);
  if (cell.empty()) return false;
  return absl::ascii_isdigit(cell[0]) || std::ranges::any_of(kWords, [&](std::string_view word) {
           return absl::EqualsIgnoreCase(cell, word);
         });
}

}  // namespace tileyard
