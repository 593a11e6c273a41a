// A daemon's hold on its cluster directory.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>

#include "daemon/strand/handle.h"

namespace tileyard {

// Beside those in core/cluster_directory.h.
inline constexpr const char* kMetricsAddressFile = "metrics-address";
inline constexpr const char* kKeyFile = "daemon.key";  // of a self-signed certificate, for a restart

// The lock ends with this object, or with the process.
class DirectoryClaim {
 public:
  // Creates the directory if need be, closes it to others, and locks it.
  static absl::StatusOr<DirectoryClaim> take(const std::filesystem::path& directory);

  const std::filesystem::path& path() const { return path_; }
  // Removes what a dead daemon published.
  void clear() const;
  // Readers see the whole file or none.
  absl::Status publish(const char* name, const std::string& text) const;
  // Takes the address back, and leaves the reason in its place.
  void withdraw(const std::string& reason) const;
  void remove_directory() const;

 private:
  DirectoryClaim(std::filesystem::path path, Handle lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::filesystem::path path_;
  Handle lock_;
};

}  // namespace tileyard
