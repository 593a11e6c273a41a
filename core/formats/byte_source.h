// The bytes of a file, or of a member of an archive.
#pragma once

#include <absl/status/status.h>
#include <tileyard/types.h>

#include <span>

namespace tileyard {

// Owned by one thread. Errors are as those of MatrixReader.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual Index size() const = 0;
  // Fills `into` from `offset`, which must both lie within size(). It is fastest to go on where the last call
  // has ended.
  virtual absl::Status read(Index offset, std::span<char> into) = 0;
  // Whether any order is as good as that.
  virtual bool seeks() const { return false; }
  // Says whether what was read is sound, where there is a way to tell. Only finish() may be called after it.
  virtual absl::Status finish() { return absl::OkStatus(); }
};

}  // namespace tileyard
