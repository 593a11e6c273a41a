#include "agent/files/input_files.h"

#include <absl/crc/crc32c.h>
#include <sys/stat.h>

#include <chrono>
#include <tuple>

namespace tileyard {
namespace {

namespace fs = std::filesystem;

struct stat status_of(const OpenFile& file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0) throw file.error("read");
  if (!S_ISREG(status.st_mode)) throw invalid_input("cannot read ", file.name(), ": it is not a file");
  return status;
}

FileMark mark_of(const OpenFile& file) {
  const struct stat status = status_of(file);
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

// A time in the future only shows that the file server's clock is ahead.
bool changed_since(double then, const OpenFile& file) {
  const timespec change = status_of(file).st_ctim;
  const double time = static_cast<double>(change.tv_sec) + static_cast<double>(change.tv_nsec) * 1e-9;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  return then > 0 && time > then && time <= now.count();
}

Error lost(const std::string& path, const char* how) {
  return {kDataLost, concat(path, " has ", how, " since the job was submitted")};
}

}  // namespace

FileMark checksum_share(const DataRoots& roots, const std::string& path, AgentId self, std::int32_t agents,
                        std::int32_t threads, const std::function<bool()>& stopping) {
  const OpenFile file = roots.open_to_read(path);
  const FileMark before = mark_of(file);
  FileChecksums sums(before);
  sums.read_share(file, index_of(self), agents, threads, stopping);
  if (!mark_of(file).same_size_and_time(before)) throw lost(path, "changed");
  return sums.mark();
}

FileMark InputFiles::expected(const std::string& path) const {
  const auto found = setting_.expected.find(path);
  return found == setting_.expected.end() ? FileMark() : FileMark::parse(found->second);
}

// Beside the file itself, since a hard link cannot leave its file system.
fs::path InputFiles::link_for(const std::string& path) const {
  std::error_code error;
  const auto number = static_cast<std::uint32_t>(absl::ComputeCrc32c(path));
  return fs::weakly_canonical(path, error).parent_path() /
         concat(".tileyard-", setting_.tag, "-", number, ".input");
}

OpenFile InputFiles::open(const std::string& path) {
  const bool known = setting_.expected.contains(path);
  std::error_code error;
  const bool replaced = known && fs::exists(link_for(path), error);
  if (known && !replaced && !fs::exists(path, error) && !error) throw lost(path, "gone");
  const OpenFile actual = roots_.open_to_read(replaced ? link_for(path).string() : path);
  replaced_one_ = replaced_one_ || replaced;
  const auto copy = [&] { return OpenFile(fcntl(actual.descriptor(), F_DUPFD_CLOEXEC, 0), path, "read"); };

  OpenFile file = copy();
  const FileMark now = mark_of(file);
  const FileMark before = expected(path);
  if (known && (before.checksums.empty() ? !before.same_size_and_time(now) : before.bytes != now.bytes))
    throw lost(path, "changed");
  // A cluster that ends before it has the checksums keeps the job all the same.
  if (setting_.restarted && before.checksums.empty() && !replaced && changed_since(setting_.accepted, file))
    throw lost(path, "changed");
  marks_[path] = now.text();
  const struct stat status = status_of(file);
  paths_[{status.st_dev, status.st_ino}].insert(path);
  Opened& opened = unchecked_.emplace_back(copy(), now);
  if (before.checksums.empty()) file.checksums = &opened.sums;
  return file;
}

InputFile InputFiles::find(const std::string& path) {
  const OpenFile file = open(path);
  const FileMark& mark = unchecked_.back().before;
  if (!setting_.expected.contains(path) && changed_since(setting_.accepted, file))
    throw lost(path, "changed");
  const std::string& real = unchecked_.back().name =
      fs::read_symlink(concat("/proc/self/fd/", file.descriptor()));
  return {resolved_.insert(real).first->c_str(), mark.bytes};
}

void InputFiles::check(FlowHost& host, bool loaded_once) {
  Flow flow(&host);
  if (!unchecked_.empty() && !flow.surveying() && !host.skipping()) {
    flow.fence();
    for (Opened& opened : unchecked_) check(host, opened, loaded_once);
    // No agent may go on to write a result while another has yet to find that an input has changed.
    flow.fence();
  }
  unchecked_.clear();
}

void InputFiles::check(FlowHost& host, Opened& opened, bool loaded_once) {
  const std::string& path = opened.file.name();
  const std::vector<std::uint32_t> wanted = expected(path).checksums;
  const std::int32_t self = index_of(host.self());
  FileChecksums share(opened.before);
  loaded_once = loaded_once && wanted.empty();
  if (loaded_once && self == 0) {
    opened.sums.read(opened.file, 0, opened.sums.data_begin);
    opened.sums.read(opened.file, opened.sums.data_end, opened.before.bytes);
  } else if (!loaded_once && self < opened.before.segments()) {
    host.run_aside([&] {
      share.read_share(opened.file, self, host.agents(), setting_.threads,
                       [&] { return host.told_to_stop(); });
    });
  }
  detail::check(host.told_to_stop() ? 1 : 0);

  const FileMark after =
      opened.name.empty() ? mark_of(opened.file) : mark_of(roots_.open_to_read(opened.name));
  if (!after.same_size_and_time(opened.before)) throw lost(path, "changed");
  const FileMark part = loaded_once ? opened.sums.mark() : share.mark();
  for (std::size_t segment = self; segment < wanted.size(); segment += host.agents()) {
    if (part.checksums.at(segment) != wanted[segment]) throw lost(path, "changed");
  }
  if (wanted.empty() && summed_.insert(path).second) summed(path, part);
}

void InputFiles::keep_if_read(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  const auto read = paths_.find({status.st_dev, status.st_ino});
  if (read == paths_.end()) return;
  replaced_one_ = true;
  // Where no link can be made, a later run finds that the file has changed, and fails.
  for (const std::string& name : read->second)
    std::ignore = linkat(AT_FDCWD, path.c_str(), AT_FDCWD, link_for(name).c_str(), AT_SYMLINK_FOLLOW);
}

std::vector<std::string> InputFiles::links() const {
  std::vector<std::string> links;
  links.reserve(marks_.size());
  for (const auto& [path, mark] : marks_) links.push_back(link_for(path));
  return links;
}

}  // namespace tileyard
