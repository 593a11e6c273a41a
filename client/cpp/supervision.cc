#include "client/cpp/supervision.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <vector>

#include "core/cluster_directory.h"

namespace tileyard {

Supervision supervision_of(const std::string& directory) {
  const auto path = [&](const char* name) { return absl::StrCat(directory, "/", name); };
  const auto has = [&](const char* name) { return access(path(name).c_str(), F_OK) == 0; };
  if (directory.empty()) return Supervision::unknown;
  if (has(kStoppedFile) || !has(kTokenFile)) return Supervision::none;
  if (!has(kLockFile)) return Supervision::unknown;
  const std::vector<std::string> lines =
      absl::StrSplit(read_trimmed_file(path(kSupervisorFile)).value_or(""), '\n');
  if (lines.size() < 2 || lines[0] != "version 1") return Supervision::none;
  if (lines[1] != this_host()) return Supervision::remote;
  const int folder = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return Supervision::none;
  const int refusal = flock(folder, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
  close(folder);
  if (refusal == 0) return Supervision::none;
  return refusal == EWOULDBLOCK ? Supervision::local : Supervision::remote;  // a file system without locks
}

std::string this_host() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace tileyard
