// Short ways to write small workflows, and what they should do.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/unit/core/workflow/recording_runtime.h"

namespace tileyard {

using Calls = std::vector<std::string>;
using Catch::Matchers::ContainsSubstring;

// A workflow with temporaries A and B, a vector v, and K kept as "k". Its steps start on line 4.
inline std::string with_steps(const std::vector<std::string>& steps, const std::string& outputs = "") {
  std::string yaml =
      "params: {p: 3, word: right}\n"
      "arrays: {A: {rows: 8, cols: 6, tile: 2}, B: {rows: A.rows, cols: 2}, v: {rows: 8, tile: 2}, K: {use: "
      "k}}\n"
      "steps:\n";
  for (const std::string& step : steps) yaml += "- " + step + "\n";
  return yaml + "outputs: {" + outputs + "}\n";
}

inline Recording succeed(const std::string& yaml, const Scenario& scenario = {}) {
  Recording recording = record(yaml, scenario);
  INFO(yaml);
  INFO(recording.error);
  CHECK(recording.error.empty());
  return recording;
}

inline Calls calls_of(const std::vector<std::string>& steps, const std::string& outputs = "") {
  return succeed(with_steps(steps, outputs)).calls;
}

inline std::string error_of(const std::vector<std::string>& steps, const std::string& outputs = "") {
  return record(with_steps(steps, outputs)).error;
}

}  // namespace tileyard
