#include "client/cli/launch_record.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "client/cli/failure.h"
#include "core/cluster_directory.h"
#include "core/formats/atomic_file.h"

namespace tileyard {
namespace {

// Its lines are the heading, "supervised" or "detached", the host, and then the words, escaped as in C.
constexpr const char* kLaunchFile = "/launch";
constexpr const char* kHeading = "version 1";
constexpr std::size_t kFirstWord = 3;

std::string this_host() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

}  // namespace

std::optional<LaunchRecord> LaunchRecord::read(const std::string& directory) {
  const std::vector<std::string> lines =
      absl::StrSplit(read_trimmed_file(directory + kLaunchFile).value_or(""), '\n');
  if (lines.size() < kFirstWord || lines[0] != kHeading) return std::nullopt;
  LaunchRecord record{lines[1] == "supervised", lines[2]};
  for (std::size_t i = kFirstWord; i < lines.size(); ++i) {
    if (!absl::CUnescape(lines[i], &record.words.emplace_back())) return std::nullopt;
  }
  return record;
}

void LaunchRecord::remove(const std::string& directory) { unlink((directory + kLaunchFile).c_str()); }

void LaunchRecord::write(const std::string& directory, const LaunchOptions& options, bool supervised) {
  std::string text =
      absl::StrCat(kHeading, supervised ? "\nsupervised\n" : "\ndetached\n", this_host(), "\n");
  for (const std::string& word : options.words) absl::StrAppend(&text, absl::CEscape(word), "\n");
  AtomicFile file = must_accept(AtomicFile::create(directory + kLaunchFile));
  must_accept(file.append(text));
  must_accept(file.commit());
}

LaunchOptions LaunchRecord::options() const {
  Arguments arguments;
  for (const std::string& word : words) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(word, absl::MaxSplits('=', 1));
    arguments.add(parts.first, parts.second);
  }
  return LaunchOptions::read(arguments);
}

bool LaunchRecord::on_this_host() const { return host == this_host(); }

}  // namespace tileyard
