#include "daemon/journal/tile_folder.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <random>

#include "core/disk/descriptor.h"
#include "daemon/journal/folders.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPrefixDigits = 16;

std::string random_prefix() {
  std::random_device device;
  return absl::StrCat(absl::Hex(device(), absl::kZeroPad8), absl::Hex(device(), absl::kZeroPad8));
}

// A file is called PREFIX-COUNT-AGENT.tiles.
struct Stem {
  std::string prefix;
  std::uint64_t count = 0;

  // Nothing for somebody else's file.
  static std::optional<Stem> of(const std::string& name) {
    const std::vector<std::string> parts = absl::StrSplit(name, '-');
    Stem stem{parts[0]};
    const bool ours = parts.size() >= 3 && stem.prefix.size() == kPrefixDigits &&
                      absl::SimpleAtoi(parts[1], &stem.count) && absl::StrContains(parts[2], ".tiles");
    return ours ? std::optional(stem) : std::nullopt;
  }
};

// With the file that it stands for, if it was adopted.
void remove_tile_file(const fs::path& file) {
  const fs::path adopted = behind_link(file);
  if (adopted != file && adopted.filename() == file.filename()) unlink(adopted.c_str());
  unlink(file.c_str());
}

}  // namespace

absl::StatusOr<std::unique_ptr<TileFolder>> TileFolder::open(const fs::path& folder) {
  if (absl::Status status = make_folder(folder); !status.ok()) return status;
  return std::unique_ptr<TileFolder>(new TileFolder(fs::absolute(folder)));
}

void TileFolder::discard(const fs::path& folder) {
  for (const fs::path& file : files_in(folder)) {
    if (Stem::of(file.filename())) remove_tile_file(file);
  }
  rmdir(folder.c_str());
}

TileFolder::TileFolder(fs::path folder) : folder_(std::move(folder)), prefix_(random_prefix()) {
  thread_.post([this] { (void)sync_folder(folder_ / ".."); });
}

std::shared_ptr<const std::string> TileFolder::new_path() {
  std::erase_if(in_use_, [](const auto& path) { return path.expired(); });
  auto path = std::make_shared<const std::string>(path_of(absl::StrCat(prefix_, "-", ++paths_made_)));
  in_use_.push_back(path);
  return path;
}

std::string TileFolder::name_of(const std::string& path) { return fs::path(path).filename(); }

std::string TileFolder::path_of(const std::string& name) const { return folder_ / name_of(name); }

absl::Status TileFolder::adopt(const fs::path& earlier, const std::vector<std::string>& names) const {
  bool linked = false;
  for (const std::string& name : names) {
    std::error_code error;
    const fs::path original = behind_link(fs::absolute(earlier / name));
    if (fs::exists(fs::symlink_status(path_of(name), error)) ||
        fs::equivalent(original.parent_path(), folder_, error))
      continue;
    fs::create_symlink(original, path_of(name), error);
    if (error) return absl::ErrnoToStatus(error.value(), "cannot make the link " + path_of(name));
    linked = true;
  }
  if (linked && !sync_folder(folder_)) return absl::ErrnoToStatus(errno, "cannot write " + folder_.string());
  return absl::OkStatus();
}

absl::Status TileFolder::check(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (access(path_of(name).c_str(), F_OK) != 0)
      return absl::DataLossError("the file " + behind_link(path_of(name)).string() + " is missing");
  }
  return absl::OkStatus();
}

void TileFolder::discard_input_link(std::string path) {
  thread_.post([path = std::move(path)] { unlink(path.c_str()); });
}

void TileFolder::sweep(std::set<std::string> keep) {
  for (const auto& held : in_use_) {
    if (const auto path = held.lock()) keep.insert(name_of(*path));
  }
  thread_.post([this, keep = std::move(keep), paths_made = paths_made_] {
    for (const fs::path& file : files_in(folder_)) {
      const std::string name = file.filename();
      const std::optional<Stem> stem = Stem::of(name);
      if (!stem || (stem->prefix == prefix_ && stem->count > paths_made)) continue;
      if (!keep.contains(name) && !keep.contains(absl::StrCat(stem->prefix, "-", stem->count)))
        remove_tile_file(file);
    }
  });
}

}  // namespace tileyard
