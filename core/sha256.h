#pragma once

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <string>

namespace tileyard {

// In hexadecimal.
inline std::string sha256_of(const std::string& bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

// A file that cannot be read counts as empty.
inline std::string sha256_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return sha256_of({std::istreambuf_iterator<char>(file), {}});
}

}  // namespace tileyard
