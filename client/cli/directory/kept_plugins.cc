#include "client/cli/directory/kept_plugins.h"

#include <absl/strings/str_split.h>

#include <filesystem>

#include "client/cli/terminal/failure.h"
#include "core/formats/output/atomic_file.h"
#include "core/sha256.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPluginFolder = "plugins";
constexpr std::size_t kDigestLength = 2 * std::size_t{SHA256_DIGEST_LENGTH};

std::string name_of(const std::string& plugin) { return fs::path(plugin).filename(); }

// Plugins from different folders may share a name, and their digests then stand one after another.
std::vector<std::string> each_of(const std::string& digests) {
  return absl::StrSplit(digests, absl::ByLength(kDigestLength), absl::SkipEmpty());
}

std::string keep_copy(const fs::path& folder, const std::string& plugin) {
  std::ifstream file(plugin, std::ios::binary);
  const std::string bytes{std::istreambuf_iterator<char>(file), {}};
  std::string digest = sha256_of(bytes);
  const fs::path copy = folder / digest / name_of(plugin);
  if (fs::exists(copy)) return digest;
  fs::create_directories(copy.parent_path());
  AtomicFile draft = must_accept(AtomicFile::create(copy));
  must_accept(draft.append(bytes));
  must_accept(draft.commit());
  return digest;
}

}  // namespace

void keep_plugins(const ClusterLocation& location, const std::vector<std::string>& plugins) {
  const fs::path folder = location.path_of(kPluginFolder);
  std::set<std::string> needed;
  for (const std::string& plugin : plugins) needed.insert(keep_copy(folder, plugin));
  std::error_code ignored;
  std::vector<fs::path> others;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string digest = entry.path().filename();
    if (digest.size() == kDigestLength && !needed.contains(digest)) others.push_back(entry.path());
  }
  if (others.empty()) return;
  const absl::StatusOr<internal::KeptWork> work = kept_work_in(location);
  if (!work.ok()) return;
  for (const auto& [name, digests] : work->plugins()) {
    for (const std::string& digest : each_of(digests)) needed.insert(digest);
  }
  for (const fs::path& other : others) {
    if (!needed.contains(other.filename())) fs::remove_all(other, ignored);
  }
}

void use_kept_plugins(const ClusterLocation& location, const internal::KeptWork& work,
                      LaunchOptions& options) {
  std::vector<std::string> plugins = options.plugins;
  for (const auto& [name, digests] : std::map(work.plugins().begin(), work.plugins().end())) {
    std::string given;
    for (const std::string& plugin : plugins) given += name_of(plugin) == name ? sha256_of_file(plugin) : "";
    std::vector<std::string> copies;
    for (const std::string& digest : each_of(digests))
      copies.push_back(fs::path(location.path_of(kPluginFolder)) / digest / name);
    if (given == digests || !std::ranges::all_of(copies, [](const auto& copy) { return fs::exists(copy); }))
      continue;
    if (!given.empty()) {
      warn(absl::StrCat("the plugin ", name,
                        " has been rebuilt. The cluster loads the build that its work began with, ",
                        "and 'tileyard restart' loads the new one"));
    }
    std::erase_if(plugins, [&](const std::string& plugin) { return name_of(plugin) == name; });
    plugins.insert(plugins.end(), copies.begin(), copies.end());
  }
  std::vector<std::string>& words = options.agent_words;
  for (auto word = words.begin(); word != words.end();)
    word = *word == "--plugin" ? words.erase(word, word + 2) : word + 1;
  for (const std::string& plugin : plugins) words.insert(words.end(), {"--plugin", plugin});
  options.plugins = std::move(plugins);
}

}  // namespace tileyard
