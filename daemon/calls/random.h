// Unguessable values from the kernel, for tokens, secrets and ids.
#pragma once

#include <absl/strings/escaping.h>
#include <unistd.h>

#include <string>

#include "core/check.h"

namespace tileyard {

// At most 256.
inline std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  check(getentropy(bytes.data(), count) == 0, "the kernel gives random bytes");
  return bytes;
}

inline std::string random_hex(std::size_t bytes) { return absl::BytesToHexString(random_bytes(bytes)); }

}  // namespace tileyard
