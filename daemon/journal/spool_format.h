// The format of a spool file. It begins with "TYSPOOL" and one byte for the version of the format. Each
// record follows as its length and its CRC-32C, of 32 bits each and little-endian, and then its bytes. A
// length of all ones ends the file. A checksum also covers the file's number, the record's position and its
// length.
#pragma once

#include "core/disk/descriptor.h"
#include "daemon/journal/spool.h"

namespace tileyard {

// What a file's beginning, its end and each record take beside the bytes themselves.
inline constexpr std::int64_t kSpoolFrameBytes = 8;

// One thread at a time may call, and every call blocks. After an error the file is useless.
class SpoolWriter {
 public:
  // Replaces the file.
  SpoolWriter(std::filesystem::path path, std::int64_t number);

  absl::Status append(std::string_view record);
  absl::Status finish();
  // The position of the next record.
  std::int64_t end() const { return end_; }

 private:
  absl::Status put(std::uint32_t length, std::string_view record);
  absl::Status error(int cause) const;

  std::filesystem::path path_;
  std::int64_t number_;
  Descriptor file_;
  absl::Status status_;
  std::int64_t end_ = 0;
};

// Makes a file outlive the machine. One that has been removed meanwhile needs nothing.
absl::Status sync_spool_file(const std::filesystem::path& path);

bool is_newer_spool_file(const std::filesystem::path& path);

// Fails as Unavailable if the file may yet be read, and as DataLoss if it is gone or damaged.
absl::StatusOr<Spool::Record> read_spool_file(const std::filesystem::path& path, std::int64_t number,
                                              std::int64_t position);

}  // namespace tileyard
