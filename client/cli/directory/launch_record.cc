#include "client/cli/directory/launch_record.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "client/cli/directory/kept_plugins.h"
#include "client/cli/terminal/failure.h"
#include "client/cpp/supervision.h"
#include "core/cluster_directory.h"
#include "core/disk/journal_name.h"
#include "core/formats/output/atomic_file.h"

namespace tileyard {
namespace {

// Each file has a heading, and then one word a line, escaped as in C. The first words of this one are
// "supervised" or "detached", and the host.
constexpr const char* kLaunchFile = "/launch";
// Its words are options. A reader passes over any that it does not ask for.
constexpr const char* kOptionsFile = "/options";
// A word of that file alone: a plugin as the agents have loaded it, which may be a copy that the directory
// keeps.
constexpr const char* kLoadedPlugin = "--loaded-plugin";
constexpr const char* kRecordHeading = "version 1";

// Empty if the file is missing or damaged.
std::vector<std::string> read_words(const std::string& path) {
  const std::vector<std::string> lines = absl::StrSplit(read_trimmed_file(path).value_or(""), '\n');
  if (lines[0] != kRecordHeading) return {};
  std::vector<std::string> words;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (!absl::CUnescape(lines[i], &words.emplace_back())) return {};
  }
  return words;
}

void write_words(const std::string& path, const std::vector<std::string>& words) {
  std::string text = absl::StrCat(kRecordHeading, "\n");
  for (const std::string& word : words) absl::StrAppend(&text, absl::CEscape(word), "\n");
  AtomicFile file = must_accept(AtomicFile::create(path));
  must_accept(file.append(text));
  must_accept(file.commit());
}

std::vector<std::string> names_to_resume() {
  return {"--plugin",  "--data-root", "--checkpoint-every", "--checkpoint-dir", "--spool-budget",
          "--scratch", "--disk"};
}

std::vector<std::string> names_to_join() {
  std::vector<std::string> names;
  for (const Option& option : LaunchOptions::agent_options())
    names.push_back(option.names == "--plugin" ? kLoadedPlugin : option.names);
  return names;
}

std::pair<std::string, std::string> name_and_value(const std::string& word) {
  return absl::StrSplit(word, absl::MaxSplits('=', 1));
}

// Adds those of the remembered options with these names that were not given. A plugin or a data root that is
// no longer there is left out.
Arguments with_remembered(const Arguments& given, const ClusterLocation& location,
                          const std::vector<std::string>& names) {
  Arguments all = given;
  for (const std::string& word : read_words(location.directory + kOptionsFile)) {
    auto [name, value] = name_and_value(word);
    if (std::ranges::count(names, name) == 0) continue;
    if (name == kLoadedPlugin) name = "--plugin";
    std::error_code ignored;
    const bool gone =
        (name == "--plugin" || name == "--data-root") && !std::filesystem::exists(value, ignored);
    if (!given.has(name) && !gone) all.add(name, value);
  }
  return all;
}

bool in_requeued_job() {
  const char* count = std::getenv("SLURM_RESTART_COUNT");
  return count != nullptr && std::string_view(count) != "0";
}

}  // namespace

std::optional<LaunchRecord> LaunchRecord::read(const std::string& directory) {
  const std::vector<std::string> words = read_words(directory + kLaunchFile);
  if (words.size() < 2) return std::nullopt;
  return LaunchRecord{words[0] == "supervised", words[1], {words.begin() + 2, words.end()}};
}

void LaunchRecord::remove(const std::string& directory) { unlink((directory + kLaunchFile).c_str()); }

void LaunchRecord::write(const std::string& directory, const LaunchOptions& options, bool supervised) {
  std::vector<std::string> words = {supervised ? "supervised" : "detached", this_host()};
  words.insert(words.end(), options.words.begin(), options.words.end());
  write_words(directory + kLaunchFile, words);
}

LaunchOptions LaunchRecord::options() const {
  Arguments arguments;
  for (const std::string& word : words) {
    const auto [name, value] = name_and_value(word);
    arguments.add(name, value);
  }
  return LaunchOptions::read(arguments);
}

bool LaunchRecord::on_this_host() const { return host == this_host(); }

void remember_options(const ClusterLocation& location, const LaunchOptions& options) {
  std::vector<std::string> words = options.words;
  std::erase_if(words, [resume = names_to_resume(), join = names_to_join()](const std::string& word) {
    const std::string name = name_and_value(word).first;
    return std::ranges::count(resume, name) == 0 && std::ranges::count(join, name) == 0;
  });
  for (const std::string& plugin : options.plugins) words.push_back(absl::StrCat(kLoadedPlugin, "=", plugin));
  write_words(location.directory + kOptionsFile, words);
}

LaunchOptions options_to_start(const Arguments& arguments, const ClusterLocation& location) {
  using enum LaunchOptions::Start;
  LaunchOptions options = LaunchOptions::read(arguments);
  if (options.start == automatic || in_requeued_job())
    options.start = options.journalled && location.has(kJournalFile) ? resume : fresh;
  if (!options.journalled && options.start != discard && location.has(kJournalFile)) {
    warn(absl::StrCat(location.directory, " holds the work of an earlier cluster. It stays there, ",
                      "but a cluster without a journal does not see it"));
  }
  if (options.start != resume) return options;

  // If that cannot be had, the daemon will say why.
  const internal::KeptWork work = kept_work_in(location).value_or(internal::KeptWork());
  Arguments all = with_remembered(arguments, location, names_to_resume());
  for (const std::string& root : work.data_roots()) {
    std::error_code ignored;
    if (!arguments.has("--data-root") && std::ranges::count(all.all("--data-root"), root) == 0 &&
        std::filesystem::is_directory(root, ignored)) {
      all.add("--data-root", root);
    }
  }
  options = LaunchOptions::read(all);
  options.start = resume;
  use_kept_plugins(location, work, options);
  return options;
}

LaunchOptions options_to_join(const Arguments& arguments, const ClusterLocation& location) {
  return LaunchOptions::read(with_remembered(arguments, location, names_to_join()));
}

}  // namespace tileyard
