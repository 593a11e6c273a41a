#include "daemon/journal/spool_format.h"

#include <absl/crc/crc32c.h>
#include <absl/strings/str_cat.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <bit>
#include <utility>

namespace tileyard {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kBeginning = "TYSPOOL\1";
constexpr std::uint32_t kEnd = 0xFFFF'FFFF;
constexpr std::int64_t kBytesBetweenReleases = std::int64_t{32} << 20;

struct Frame {
  std::uint32_t length = 0;
  std::uint32_t checksum = 0;
};
static_assert(sizeof(Frame) == kSpoolFrameBytes && kBeginning.size() == kSpoolFrameBytes);

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint32_t checksum(std::int64_t number, std::int64_t position, std::uint32_t length,
                       std::string_view record) {
  const std::array<std::int64_t, 3> place{number, position, length};
  return static_cast<std::uint32_t>(absl::ExtendCrc32c(absl::ComputeCrc32c(bytes_of(place)), record));
}

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

// On failure, errno is 0 if the file ends too soon.
bool read_all(const Descriptor& file, std::int64_t offset, void* into, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    errno = 0;
    const ssize_t count = pread(file.number(), static_cast<char*>(into) + done, size - done, offset + done);
    if (count <= 0 && errno != EINTR) return false;
    if (count > 0) done += count;
  }
  return true;
}

}  // namespace

SpoolWriter::SpoolWriter(std::filesystem::path path, std::int64_t number)
    : path_(std::move(path)), number_(number), file_(path_, O_WRONLY | O_CREAT | O_TRUNC) {
  if (!file_ || !write_all(file_, kBeginning)) status_ = error(errno);
}

absl::Status SpoolWriter::append(std::string_view record) { return put(record.size(), record); }

absl::Status SpoolWriter::finish() { return put(kEnd, {}); }

absl::Status SpoolWriter::put(std::uint32_t length, std::string_view record) {
  if (!status_.ok()) return status_;
  const Frame frame{length, checksum(number_, end_, length, record)};
  if (!write_all(file_, bytes_of(frame)) || !write_all(file_, record)) return status_ = error(errno);
  const std::int64_t before = std::exchange(end_, end_ + kSpoolFrameBytes + std::ssize(record));
  // This starts the writing, and frees the pages that are written, so that a long upload reuses a few.
  if (end_ / kBytesBetweenReleases > before / kBytesBetweenReleases)
    posix_fadvise(file_.number(), 0, 0, POSIX_FADV_DONTNEED);
  return absl::OkStatus();
}

absl::Status SpoolWriter::error(int cause) const {
  return absl::ErrnoToStatus(cause, "cannot write " + path_.string());
}

absl::Status sync_spool_file(const std::filesystem::path& path) {
  const Descriptor file(path, O_WRONLY);
  if (!file && errno == ENOENT) return absl::OkStatus();
  if (file && fdatasync(file.number()) == 0 && sync_folder(path.parent_path())) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path.string());
}

bool is_newer_spool_file(const std::filesystem::path& path) {
  std::string beginning(kBeginning.size(), '\0');
  return read_all(Descriptor(path, O_RDONLY), 0, beginning.data(), beginning.size()) &&
         beginning.starts_with(kBeginning.substr(0, kBeginning.size() - 1)) && beginning > kBeginning;
}

absl::StatusOr<Spool::Record> read_spool_file(const std::filesystem::path& path, std::int64_t number,
                                              std::int64_t position) {
  const auto lost = [&](std::string_view why) {
    return absl::DataLossError(absl::StrCat("the spool file ", path.string(), " ", why));
  };
  const auto unread = [&] {
    const int cause = errno;
    if (cause == 0) return lost("is cut short");
    const absl::Status status = lost("cannot be read: " + std::generic_category().message(cause));
    return cause == ENOENT ? status : absl::UnavailableError(status.message());
  };
  const Descriptor file(path, O_RDONLY);
  struct stat facts{};
  if (!file || fstat(file.number(), &facts) != 0) return unread();

  std::string beginning(kBeginning.size(), '\0');
  if (!read_all(file, 0, beginning.data(), beginning.size())) return unread();
  if (beginning != kBeginning)
    return lost(is_newer_spool_file(path) ? "is from a newer Tileyard" : "is corrupt");
  Frame frame;
  const std::int64_t start = position + 2 * kSpoolFrameBytes;
  if (!read_all(file, start - kSpoolFrameBytes, &frame, sizeof frame)) return unread();
  const std::int64_t length = frame.length == kEnd ? 0 : frame.length;
  if (start + length > facts.st_size) return lost("is cut short");
  std::string bytes(length, '\0');
  if (!read_all(file, start, bytes.data(), bytes.size())) return unread();
  if (frame.checksum != checksum(number, position, frame.length, bytes)) return lost("is corrupt");
  if (frame.length == kEnd) return Spool::Record{std::nullopt, position};
  return Spool::Record{std::move(bytes), position + kSpoolFrameBytes + length};
}

}  // namespace tileyard
