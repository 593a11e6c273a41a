// The files that one job reads, and whether they are still what they were when the job was first sized.
#pragma once

#include <tileyard/flow.h>

#include <map>
#include <set>

#include "agent/files/data_roots.h"

namespace tileyard {

// It belongs to the job's own stack. Refusals are thrown as Error.
class InputFiles {
 public:
  using Stamps = std::map<std::string, std::string>;  // each file's size and time, by path

  InputFiles(const DataRoots& roots, Stamps expected) : roots_(roots), expected_(std::move(expected)) {}

  OpenFile open(const std::string& path);
  // As Flow::input_file.
  InputFile find(const std::string& path);
  // Of the files opened so far.
  const Stamps& stamps() const { return stamps_; }

 private:
  const DataRoots& roots_;
  const Stamps expected_;
  Stamps stamps_;
  std::set<std::string> resolved_;
};

}  // namespace tileyard
