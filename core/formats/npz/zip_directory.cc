#include "core/formats/npz/zip_directory.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/formats/input_file.h"

namespace tileyard {
namespace {

// The kinds of record: what each starts with, and how long it is before its parts of varying length.
struct ZipRecord {
  std::string_view signature;
  Index size;
};
constexpr ZipRecord kMemberHeader{"PK\3\4", 30};
constexpr ZipRecord kDirectoryEntry{"PK\1\2", 46};
constexpr ZipRecord kEnd64{"PK\6\6", 56};
constexpr ZipRecord kEnd64Locator{"PK\6\7", 20};
constexpr ZipRecord kEnd{"PK\5\6", 22};

constexpr Index kLongestComment = 0xFFFF;
// In a field of four bytes, it says that the number is in the extra field of this id.
constexpr Index kInZip64Field = 0xFFFFFFFF;
constexpr Index kZip64FieldId = 1;

// Little-endian and unsigned, but one of eight bytes comes out negative if it is too large.
Index zip_number(std::string_view record, std::size_t offset, std::size_t width) {
  Index number = 0;
  std::memcpy(&number, record.data() + offset, width);
  return number;
}

// The last end record that fits in `tail` with its comment, or -1.
Index find_end_record(std::string_view tail) {
  for (Index at = std::ssize(tail) - kEnd.size; at >= 0; --at) {
    const std::string_view record = tail.substr(at);
    if (record.starts_with(kEnd.signature) && kEnd.size + zip_number(record, 20, 2) <= std::ssize(record))
      return at;
  }
  return -1;
}

// Returns whether the entry's numbers are then sound.
bool take_zip64_numbers(std::string_view extra_fields, ZipEntry& entry) {
  while (extra_fields.size() >= 4) {
    const Index id = zip_number(extra_fields, 0, 2);
    std::string_view numbers = extra_fields.substr(4, zip_number(extra_fields, 2, 2));
    extra_fields.remove_prefix(4 + numbers.size());
    if (id != kZip64FieldId) continue;
    for (Index* number : {&entry.size, &entry.packed_size, &entry.header_offset}) {
      if (*number != kInZip64Field) continue;
      if (numbers.size() < 8) return false;
      *number = zip_number(numbers, 0, 8);
      numbers.remove_prefix(8);
    }
  }
  return entry.size >= 0 && entry.packed_size >= 0 && entry.header_offset >= 0;
}

}  // namespace

absl::StatusOr<ZipDirectory> ZipDirectory::find(int descriptor, const std::string& name) {
  ZipDirectory directory(descriptor, name);
  const absl::StatusOr<Index> length = length_of_input(descriptor, name);
  if (!length.ok()) return length.status();
  const Index tail_offset = std::max<Index>(*length - kEnd64Locator.size - kEnd.size - kLongestComment, 0);
  const absl::StatusOr<std::string> tail = directory.bytes_at(tail_offset, *length - tail_offset);
  if (!tail.ok()) return tail.status();
  const Index at = find_end_record(*tail);
  if (at < 0) return directory.no_directory(*length);

  directory.end_ = tail_offset + at;
  directory.entries_ = zip_number(*tail, at + 10, 2);
  Index size = zip_number(*tail, at + 12, 4);
  directory.begin_ = zip_number(*tail, at + 16, 4);
  const Index locator = at - kEnd64Locator.size;
  if (locator >= 0 && std::string_view(*tail).substr(locator).starts_with(kEnd64Locator.signature)) {
    directory.end_ = zip_number(*tail, locator + 8, 8);
    if (directory.end_ < 0 || directory.end_ > tail_offset + locator - kEnd64.size)
      return directory.damaged_at(tail_offset + locator);
    const absl::StatusOr<std::string> record = directory.bytes_at(directory.end_, kEnd64.size);
    if (!record.ok()) return record.status();
    if (!record->starts_with(kEnd64.signature)) return directory.damaged_at(directory.end_);
    directory.entries_ = zip_number(*record, 32, 8);
    size = zip_number(*record, 40, 8);
    directory.begin_ = zip_number(*record, 48, 8);
  }
  if (size < 0 || directory.begin_ < 0 || size != directory.end_ - directory.begin_)
    return directory.damaged_at(directory.end_);
  return directory;
}

absl::Status ZipDirectory::for_each(absl::FunctionRef<void(const ZipEntry&)> visit) const {
  Index listed = 0;
  for (Index at = begin_; at < end_; ++listed) {
    if (end_ - at < kDirectoryEntry.size) return damaged_at(at);
    const absl::StatusOr<std::string> record = bytes_at(at, kDirectoryEntry.size);
    if (!record.ok()) return record.status();
    const Index name_size = zip_number(*record, 28, 2);
    const Index extra_size = zip_number(*record, 30, 2);
    const Index next = at + kDirectoryEntry.size + name_size + extra_size + zip_number(*record, 32, 2);
    if (!record->starts_with(kDirectoryEntry.signature) || next > end_) return damaged_at(at);
    const absl::StatusOr<std::string> rest = bytes_at(at + kDirectoryEntry.size, name_size + extra_size);
    if (!rest.ok()) return rest.status();
    ZipEntry entry{.name = rest->substr(0, name_size),
                   .encrypted = (zip_number(*record, 8, 2) & 1) != 0,
                   .method = zip_number(*record, 10, 2),
                   .checksum = static_cast<std::uint32_t>(zip_number(*record, 16, 4)),
                   .size = zip_number(*record, 24, 4),
                   .packed_size = zip_number(*record, 20, 4),
                   .header_offset = zip_number(*record, 42, 4)};
    if (!take_zip64_numbers(std::string_view(*rest).substr(name_size), entry)) return damaged_at(at);
    visit(entry);
    at = next;
  }
  return listed == entries_ ? absl::OkStatus() : damaged_at(end_);
}

// The member's own header need not have its sizes, so those of the directory count.
absl::StatusOr<Index> ZipDirectory::data_offset(const ZipEntry& entry) const {
  const Index size = kMemberHeader.size + std::ssize(entry.name);
  if (entry.header_offset > begin_ - size) return damaged_at(begin_);
  const absl::StatusOr<std::string> header = bytes_at(entry.header_offset, size);
  if (!header.ok()) return header.status();
  const Index offset = entry.header_offset + size + zip_number(*header, 28, 2);
  if (!header->starts_with(kMemberHeader.signature) || zip_number(*header, 26, 2) != std::ssize(entry.name) ||
      !header->ends_with(entry.name) || entry.packed_size > begin_ - offset ||
      (entry.method == ZipEntry::kStored && entry.size != entry.packed_size)) {
    return damaged_at(entry.header_offset);
  }
  return offset;
}

absl::StatusOr<std::string> ZipDirectory::bytes_at(Index offset, Index count) const {
  std::string bytes(count, '\0');
  if (absl::Status read = read_exactly(descriptor_, name_, offset, bytes); !read.ok()) return read;
  return bytes;
}

absl::Status ZipDirectory::no_directory(Index length) const {
  const absl::StatusOr<std::string> start = bytes_at(0, std::min<Index>(length, 12));
  if (!start.ok()) return start.status();
  if (kMemberHeader.signature.starts_with(start->substr(0, kMemberHeader.signature.size()))) {
    return bad_file(name_, " is cut short at byte ", length,
                    ", or damaged: it does not end in a list of its members. Copy or save it again.");
  }
  return bad_file(name_, " is not a zip archive, as numpy.savez writes: it starts with ",
                  quoted_excerpt(*start), ". Give it the extension of its format.");
}

absl::Status ZipDirectory::damaged_at(Index offset) const {
  return bad_file(name_, " is a damaged zip archive: its record at byte ", offset,
                  " does not agree with the rest. Copy or save it again.");
}

}  // namespace tileyard
