// Runs workflows against a host that computes nothing and writes down what it is asked.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tileyard {

struct Scenario {
  bool survey = false;
  int breaths = 1000;         // after which a survey has seen enough, and a job is cancelled
  std::vector<double> norms;  // what successive calls of `norm` return; then 0
  std::int64_t steer_at = 0;  // the iteration, from 1, at which `steering` takes effect
  std::map<std::string, std::string> steering;
  std::vector<std::string> batches;  // each a TaskBatch in protobuf's text format
};

struct Recording {
  std::vector<std::string> calls;  // of kernels, of routines other than fill, and of the runtime
  std::map<std::string, std::string> scalars;
  std::string error;  // of reading, compiling or running, with its place
  bool limit = false;
  bool cancelled = false;
  bool inexact = false;
  int reports = 0;
  int ranges = 0;
  int peak_arrays = 0;
  std::string written;  // Program::written, joined by commas
};

// Every array must be released in the end.
Recording record(const std::string& yaml, const Scenario& scenario = {});

// Program::check_steering's message; empty if it agrees.
std::string steering_objection(const std::string& yaml, const std::string& name, const std::string& value);

}  // namespace tileyard
