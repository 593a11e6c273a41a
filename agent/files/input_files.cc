#include "agent/files/input_files.h"

#include <sys/stat.h>

#include "agent/host/failure.h"

namespace tileyard {
namespace {

struct stat status_of(const OpenFile& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) throw file.error("read");
  return status;
}

std::string stamp_of(const struct stat& status) {
  return concat(status.st_size, " ", status.st_mtim.tv_sec, " ", status.st_mtim.tv_nsec);
}

}  // namespace

OpenFile InputFiles::open(const std::string& path) {
  const auto expected = expected_.find(path);
  const auto lost = [&](const char* how) {
    return Error(kDataLost, concat(path, " has ", how, " since the job first read it"));
  };
  std::error_code error;
  if (expected != expected_.end() && !std::filesystem::exists(path, error)) throw lost("gone");
  OpenFile file = roots_.open_to_read(path);
  const std::string& stamp = stamps_[path] = stamp_of(status_of(file));
  if (expected != expected_.end() && expected->second != stamp) throw lost("changed");
  return file;
}

InputFile InputFiles::find(const std::string& path) {
  const OpenFile file = open(path);
  const struct stat status = status_of(file);
  if (!S_ISREG(status.st_mode)) throw invalid_input("cannot read ", path, ": it is not a file");
  const std::string real = std::filesystem::read_symlink(concat("/proc/self/fd/", file.descriptor()));
  return {resolved_.insert(real).first->c_str(), status.st_size};
}

}  // namespace tileyard
