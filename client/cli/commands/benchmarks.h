// What each benchmark generates, times and checks, in the workflow language.
#pragma once

#include <tileyard/v1/workflow.pb.h>

#include <map>
#include <string>
#include <vector>

#include "client/cli/syntax/arguments.h"

namespace tileyard {

// One job of a benchmark. Variables pass from job to job as kept arrays.
struct BenchmarkStage {
  std::map<std::string, v1::ArraySource> generated;
  // Variables of earlier stages. One that is `consumed` is not there for later ones.
  std::vector<std::string> used;
  std::vector<std::string> consumed;
  std::vector<std::string> steps;
  std::vector<std::string> kept;
};

struct Benchmark {
  static std::vector<std::string> names();
  // Throws a Failure on bad arguments.
  static Benchmark from(const Arguments& arguments);

  // It keeps the matrix as A.
  BenchmarkStage setup;
  BenchmarkStage timed;
  // It leaves the scalar `residual`, which must not exceed `tolerance`.
  BenchmarkStage check;
  double tolerance = 0;
  // As LAPACK counts them; 0 where only tasks count.
  double flops = 0;
  // Of gups.
  std::int64_t updates = 0;
};

}  // namespace tileyard
