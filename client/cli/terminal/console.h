// What the program writes. Results go to stdout, and everything else to stderr.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cli/terminal/json.h"

namespace tileyard {

// What a command has to say, in both forms.
struct Report {
  JsonObject json;
  // Whole lines.
  std::string text;
  int exit = 0;
  // The command has printed its result itself, or stdout is another program's.
  bool printed = false;
};

// Throws if stdout cannot take it.
void print(const Report& report, bool as_json);

// One line on stderr, after the program's name.
void note(std::string_view text);
void warn(std::string_view text);

// With "?" for each character that a terminal would act on, or that turns the direction of the text after it.
std::string plain_text(std::string_view text);

// Lines with aligned columns, each cell as plain text.
std::string format_table(const std::vector<std::vector<std::string>>& rows);

// Such as "1 agent" and "3 agents".
std::string counted(std::int64_t count, std::string_view noun);

// Such as "12 ms", "3.21 s" and "2 h 05 min".
std::string format_seconds(double seconds);

}  // namespace tileyard
