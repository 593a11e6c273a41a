#include "core/formats/npz/zip_member.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/byte_count.h"
#include "core/formats/input_file.h"

namespace tileyard {
namespace {

constexpr Index kZipPieceBytes = Index{1} << 18;

std::string temporary_folder() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

// If it fails, errno says why.
bool append_to_file(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return true;
}

// Turns a range of a file, which is compressed by deflate, into its bytes from first to last.
class Inflater {
 public:
  Inflater(Index begin, Index end) : next_(begin), end_(end) {}
  // zlib keeps the stream's address.
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  absl::Status read(const Descriptor& file, const std::string& name, std::span<char> into) {
    if (stream_.state == nullptr && inflateInit2(&stream_, -MAX_WBITS) != Z_OK)
      return absl::ResourceExhaustedError("there is no memory to read " + name + ".");
    while (!into.empty()) {
      if (stream_.avail_in == 0) {
        packed_.resize(std::min(end_ - next_, kZipPieceBytes));
        if (absl::Status got = read_exactly(file.number(), name, next_, packed_); !got.ok()) return got;
        next_ += std::ssize(packed_);
        stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
        stream_.avail_in = static_cast<uInt>(packed_.size());
      }
      const auto room = static_cast<uInt>(std::min<Index>(std::ssize(into), kZipPieceBytes));
      stream_.next_out = reinterpret_cast<Bytef*>(into.data());
      stream_.avail_out = room;
      const int code = inflate(&stream_, Z_NO_FLUSH);
      into = into.subspan(room - stream_.avail_out);
      if (code != Z_OK && !(code == Z_STREAM_END && into.empty())) {
        return bad_file(name, " has damaged compressed data near byte ", next_ - Index{stream_.avail_in},
                        " of the archive. Copy or save it again.");
      }
    }
    return absl::OkStatus();
  }

 private:
  Index next_;
  Index end_;
  std::string packed_;
  z_stream stream_{};
};

class ZipMember final : public ByteSource {
 public:
  ZipMember(Descriptor archive, ZipEntry entry, Index data_offset, std::string name)
      : file_(std::move(archive)),
        entry_(std::move(entry)),
        data_offset_(data_offset),
        name_(std::move(name)) {
    start_over();
  }

  Index size() const override { return entry_.size; }

  absl::Status read(Index offset, std::span<char> into) override {
    if (!any_order_ && offset == position_) return read_next(into);
    if (!any_order_) {
      if (absl::Status ready = allow_any_order(); !ready.ok()) return ready;
    }
    return read_exactly(file_.number(), name_, data_offset_ + offset, into);
  }

  absl::Status finish() override { return verify_rest(Descriptor()); }

 private:
  void start_over() {
    position_ = 0;
    checksum_ = 0;
    if (entry_.method == ZipEntry::kDeflated)
      inflater_ = std::make_unique<Inflater>(data_offset_, data_offset_ + entry_.packed_size);
  }

  absl::Status read_next(std::span<char> into) {
    absl::Status got = inflater_ ? inflater_->read(file_, name_, into)
                                 : read_exactly(file_.number(), name_, data_offset_ + position_, into);
    if (!got.ok() || into.empty()) return got;
    checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(into.data()), into.size());
    position_ += std::ssize(into);
    return absl::OkStatus();
  }

  // What it reads goes to `copy`, if that is open.
  absl::Status verify_rest(const Descriptor& copy) {
    for (std::string piece; position_ < entry_.size;) {
      piece.resize(std::min(entry_.size - position_, kZipPieceBytes));
      if (absl::Status got = read_next(piece); !got.ok()) return got;
      if (copy && !append_to_file(copy, piece)) return cannot_unpack();
    }
    if (checksum_ == entry_.checksum) return absl::OkStatus();
    return bad_file(name_, " is damaged: its checksum is wrong. Copy or save it again.");
  }

  absl::Status allow_any_order() {
    any_order_ = true;
    if (!inflater_) return verify_rest(Descriptor());
    std::string path = temporary_folder() + "/tileyard-XXXXXX";
    Descriptor copy(::mkostemp(path.data(), O_CLOEXEC));
    if (!copy) return cannot_unpack();
    ::unlink(path.c_str());
    start_over();
    absl::Status verified = verify_rest(copy);
    file_ = std::move(copy);
    data_offset_ = 0;
    return verified;
  }

  absl::Status cannot_unpack() const {
    const std::string cause = std::generic_category().message(errno);
    return bad_file(name_, " cannot be unpacked in ", temporary_folder(), ": ", cause,
                    ". Set TMPDIR to a directory with room for ",
                    format_bytes(static_cast<double>(entry_.size)), ".");
  }

  // The archive, or the unpacked copy.
  Descriptor file_;
  ZipEntry entry_;
  Index data_offset_;
  std::string name_;
  // Null for a member that is stored as it is.
  std::unique_ptr<Inflater> inflater_;
  // How many bytes `checksum_` covers.
  Index position_ = 0;
  uLong checksum_ = 0;
  bool any_order_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ByteSource>> open_zip_member(Descriptor archive, const ZipEntry& entry,
                                                            Index data_offset, const std::string& name) {
  if (entry.encrypted) return bad_file(name, " is encrypted. Unzip the archive, and name the .npy file.");
  if (entry.method != ZipEntry::kStored && entry.method != ZipEntry::kDeflated) {
    return bad_file(name, " is compressed by zip's method ", entry.method,
                    ", which numpy.savez does not use. Unzip the archive, and name the .npy file.");
  }
  return std::make_unique<ZipMember>(std::move(archive), entry, data_offset, name);
}

}  // namespace tileyard
