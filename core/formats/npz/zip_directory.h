// The list of members at the end of a zip archive, with or without the zip64 extensions.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <tileyard/types.h>

#include <cstdint>
#include <string>
#include <utility>

namespace tileyard {

// What the directory says of one member. No number is negative.
struct ZipEntry {
  static constexpr Index kStored = 0;
  static constexpr Index kDeflated = 8;

  std::string name;
  bool encrypted = false;
  Index method = kStored;
  // The CRC-32 and the length of the member once it is unpacked.
  std::uint32_t checksum = 0;
  Index size = 0;
  Index packed_size = 0;
  // Of the header that comes before its bytes.
  Index header_offset = 0;
};

// An immutable value, which holds no entry in memory. The descriptor must stay open while it is used.
class ZipDirectory {
 public:
  // Errors call the archive `name`.
  static absl::StatusOr<ZipDirectory> find(int descriptor, const std::string& name);

  absl::Status for_each(absl::FunctionRef<void(const ZipEntry&)> visit) const;
  // Where the member's packed bytes start. Fails unless they all lie before the directory.
  absl::StatusOr<Index> data_offset(const ZipEntry& entry) const;

 private:
  ZipDirectory(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  absl::StatusOr<std::string> bytes_at(Index offset, Index count) const;
  absl::Status no_directory(Index length) const;
  absl::Status damaged_at(Index offset) const;

  int descriptor_;
  std::string name_;
  Index begin_ = 0;
  Index end_ = 0;
  Index entries_ = 0;
};

}  // namespace tileyard
