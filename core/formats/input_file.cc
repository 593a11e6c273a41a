#include "core/formats/input_file.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tileyard {
namespace {

absl::Status cannot_read(const std::string& name) {
  const int error = errno;
  return {absl::ErrnoToStatusCode(error),
          absl::StrCat("cannot read ", name, ": ", std::generic_category().message(error), ".")};
}

}  // namespace

absl::StatusOr<Descriptor> open_input(const std::string& path) {
  Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status = {};
  if (!file || ::fstat(file.number(), &status) != 0) return cannot_read(path);
  if (S_ISDIR(status.st_mode)) {
    return bad_file(path, " is a directory. Name a matrix file.");
  }
  if (!S_ISREG(status.st_mode)) {
    return bad_file(path, " is a pipe or a device. Save the matrix to a file first.");
  }
  if (status.st_size == 0) return bad_file(path, " is empty.");
  return file;
}

absl::StatusOr<Index> length_of_input(int descriptor, const std::string& name) {
  struct stat status = {};
  if (::fstat(descriptor, &status) != 0) return cannot_read(name);
  return Index{status.st_size};
}

absl::Status read_exactly(int descriptor, const std::string& name, Index offset, std::span<char> into) {
  while (!into.empty()) {
    const ssize_t count = ::pread(descriptor, into.data(), into.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return cannot_read(name);
    if (count == 0) {
      return bad_file(name, " is cut short: it ends at byte ", offset, ". Copy or save it again.");
    }
    offset += count;
    into = into.subspan(count);
  }
  return absl::OkStatus();
}

std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "",
                      "\"");
}

}  // namespace tileyard
