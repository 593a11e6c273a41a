// Running a short program for what it prints.
#pragma once

#include <string>
#include <vector>

namespace tileyard {

struct ProgramOutput {
  int exit = 0;
  // Without the white space at their ends.
  std::string text;
  std::string errors;
};

// Kills the program if it takes a minute. Works after an interruption too, for tidying up. Throws a Failure
// if the program cannot be run.
ProgramOutput output_of(const std::vector<std::string>& words);

}  // namespace tileyard
