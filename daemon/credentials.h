// The tokens and the TLS identity of a daemon.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace tileyard {

enum class Role : std::uint8_t { stranger, monitor, owner };

// Immutable.
class Tokens {
 public:
  static Tokens random();
  static absl::StatusOr<Tokens> from_file(const std::string& path);

  const std::string& token() const { return token_; }
  // Follows from the token, so it lasts as long as that does, but does not reveal it.
  const std::string& read_token() const { return read_token_; }
  // Of an `authorization` header. The time taken does not depend on where it differs from a token.
  Role role_of(std::string_view authorization) const;

 private:
  explicit Tokens(std::string token);

  std::string token_;
  std::string read_token_;
};

struct TlsIdentity {
  std::string certificate;  // PEM: the daemon's, then any that vouch for it
  std::string key;          // PEM

  // Self-signed, for `name`.
  static absl::StatusOr<TlsIdentity> generate(const std::string& name);
  static absl::StatusOr<TlsIdentity> from_files(const std::string& certificate_path,
                                                const std::string& key_path);
};

}  // namespace tileyard
