// A file descriptor with the name that messages call it by.
#pragma once

#include <tileyard/error.h>

#include <system_error>

#include "core/disk/descriptor.h"

namespace tileyard {

class FileChecksums;

class OpenFile {
 public:
  // Takes what `open` returned, and throws for its errno if that is negative.
  OpenFile(int descriptor, std::string name, const char* verb)
      : descriptor_(descriptor), name_(std::move(name)) {
    if (descriptor < 0) throw error(verb, Reason::invalid_input);
  }

  int descriptor() const { return descriptor_.number(); }
  const std::string& name() const { return name_; }
  // For the present errno.
  Error error(const char* verb, Reason reason = Reason::failed) const {
    const std::string cause = std::generic_category().message(errno);
    return {reason, concat("cannot ", verb, " ", name_, ": ", cause)};
  }

  void sync_and_close() {
    if (!descriptor_.sync_and_close()) throw error("write");
  }

  // If not null, whoever loads tiles from the file adds what it reads to these.
  FileChecksums* checksums = nullptr;

 private:
  Descriptor descriptor_;
  std::string name_;
};

}  // namespace tileyard
