#include "core/cluster_directory.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include <cerrno>
#include <cstdio>
#include <memory>

namespace tileyard {

absl::StatusOr<std::string> read_trimmed_file(const std::string& path) {
  constexpr std::size_t kMaxBytes = std::size_t{1} << 17;
  const auto close = [](std::FILE* file) { (void)std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
  std::string text(kMaxBytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (text.size() == kMaxBytes) return absl::InvalidArgumentError(path + " is too long");
  return std::string(absl::StripTrailingAsciiWhitespace(text));
}

absl::StatusOr<ClusterAccess> read_cluster_access(const std::string& directory,
                                                  const std::string& known_address) {
  const auto read = [&](const char* name) { return read_trimmed_file(absl::StrCat(directory, "/", name)); };
  const auto address = known_address.empty() ? read(kAddressFile) : known_address;
  if (absl::IsNotFound(address.status())) {
    const auto stopped = read(kStoppedFile);
    return absl::NotFoundError(absl::StrCat("no cluster is running in ", directory,
                                            stopped.ok() ? " (the last one stopped: " + *stopped + ")" : ""));
  }
  if (!address.ok()) return address.status();
  const auto token = read(kTokenFile);
  if (!token.ok()) return absl::UnauthenticatedError(token.status().message());
  const auto certificate = read(kCertificateFile);
  if (absl::IsNotFound(certificate.status())) return ClusterAccess{*address, *token, ""};
  if (!certificate.ok()) return certificate.status();
  return ClusterAccess{*address, *token, *certificate + "\n"};
}

}  // namespace tileyard
