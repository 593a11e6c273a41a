// A file descriptor with the name that messages call it by.
#pragma once

#include <tileyard/error.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace tileyard {

class OpenFile {
 public:
  // Takes what `open` returned, and throws for its errno if that is negative.
  OpenFile(int descriptor, std::string name, const char* verb)
      : descriptor_(descriptor), name_(std::move(name)) {
    if (descriptor < 0) throw error(verb, Reason::invalid_input);
  }
  OpenFile(OpenFile&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  OpenFile& operator=(OpenFile&&) = delete;
  ~OpenFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  // For the present errno.
  Error error(const char* verb, Reason reason = Reason::failed) const {
    const std::string cause = std::generic_category().message(errno);
    return {reason, concat("cannot ", verb, " ", name_, ": ", cause)};
  }

  // A network file system may report a failed write only here.
  void sync_and_close() {
    if (fsync(descriptor_) != 0 || close(std::exchange(descriptor_, -1)) != 0) throw error("write");
  }

 private:
  int descriptor_;
  std::string name_;
};

}  // namespace tileyard
