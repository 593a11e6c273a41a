// The directory through which clients and agents find a cluster's daemon.
#pragma once

#include <absl/status/statusor.h>

#include <string>

namespace tileyard {

// The files that a daemon keeps there.
inline constexpr const char* kAddressFile = "address";  // written last, and removed when the daemon stops
inline constexpr const char* kTokenFile = "token";
inline constexpr const char* kReadTokenFile = "read-token";
inline constexpr const char* kCertificateFile = "certificate.pem";  // only when TLS is on
inline constexpr const char* kStoppedFile = "stopped";              // why the last daemon went away
inline constexpr const char* kRestartFile = "restart";  // empty; the last daemon was asked to restart
inline constexpr const char* kDaemonLogFile = "daemon.log";
inline constexpr const char* kLockFile = "lock";  // a live daemon holds an exclusive flock on it

struct ClusterAccess {
  std::string address;  // HOST:PORT
  std::string token;
  std::string certificate;  // PEM; empty without TLS
};

// kNotFound if no daemon has published its address there; the message then says why the last one stopped.
// Success does not prove that the daemon is still alive. A `known_address` stands in for the published one.
absl::StatusOr<ClusterAccess> read_cluster_access(const std::string& directory,
                                                  const std::string& known_address = "");

// A small file's text, without the white space at its end. kNotFound if it does not exist.
absl::StatusOr<std::string> read_trimmed_file(const std::string& path);

}  // namespace tileyard
