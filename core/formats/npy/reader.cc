#include "core/formats/npy/reader.h"

#include "core/formats/input_file.h"
#include "core/formats/npy/header.h"
#include "core/formats/raster.h"

namespace tileyard {
namespace {

class FileBytes final : public ByteSource {
 public:
  FileBytes(std::string path, Descriptor file, Index size)
      : path_(std::move(path)), file_(std::move(file)), size_(size) {}

  Index size() const override { return size_; }
  absl::Status read(Index offset, std::span<char> into) override {
    return read_exactly(file_.number(), path_, offset, into);
  }
  bool seeks() const override { return true; }

 private:
  std::string path_;
  Descriptor file_;
  Index size_;
};

class NpyReader final : public MatrixReader {
 public:
  NpyReader(std::string name, std::unique_ptr<ByteSource> source, const NpyHeader& header)
      : name_(std::move(name)), source_(std::move(source)), header_(header), raster_(raster(kWholeLines)) {}

  const MatrixHeader& header() const override { return header_.matrix; }

  void suit(const Layout& layout, Index memory) override {
    if (source_->seeks()) raster_ = raster(longest_strip(layout, header_.column_major, memory));
  }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    const bool more = !raster_.done();
    absl::Status status = more ? read_chunk(chunk) : absl::OkStatus();
    // With the last chunk already, since a caller that then has all it wants may ask for no more.
    if (status.ok() && raster_.done()) status = source_->finish();
    if (!status.ok()) return status;
    return more;
  }

 private:
  Raster raster(Index strip) const {
    return {{0, 0, header().rows, header().cols}, header_.column_major, header().type, strip};
  }

  absl::Status read_chunk(MatrixChunk& chunk) {
    raster_.advance(chunk);
    const bool plain = header_.dtype.is_plain_copy();
    std::string& bytes = plain ? chunk.data : unconverted_;
    bytes.resize(chunk.area.size() * header_.dtype.size);
    if (absl::Status read = read_lines(chunk.area, bytes); !read.ok()) return read;
    if (!plain) {
      header_.dtype.convert(reinterpret_cast<const std::byte*>(bytes.data()), chunk.area.size(),
                            reinterpret_cast<std::byte*>(chunk.data.data()));
    }
    if (!header_.dtype.is_uint64()) return absl::OkStatus();
    return check_uint64(chunk.data.data(), chunk.area, chunk.column_major, name_);
  }

  // In one call, if they follow each other in the file.
  absl::Status read_lines(const Rectangle& area, std::span<char> bytes) {
    const Rectangle lines = header_.column_major ? transposed(area) : area;
    const Index length = header_.column_major ? header().rows : header().cols;
    const bool shuffled = header_.shuffles_columns();
    const Index calls = shuffled || lines.cols < length ? lines.rows : 1, each = std::ssize(bytes) / calls;
    for (Index k = 0; k < calls; ++k) {
      const Index line = shuffled ? header_.place_of_column(lines.row + k) : lines.row + k;
      absl::Status read =
          source_->read(header_.data_offset + (line * length + lines.col) * header_.dtype.size,
                        bytes.subspan(k * each, each));
      if (!read.ok()) return read;
    }
    return absl::OkStatus();
  }

  std::string name_;
  std::unique_ptr<ByteSource> source_;
  NpyHeader header_;
  Raster raster_;
  std::string unconverted_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_npy(const std::string& path) {
  absl::StatusOr<Descriptor> file = open_input(path);
  if (!file.ok()) return file.status();
  const absl::StatusOr<Index> length = length_of_input(file->number(), path);
  if (!length.ok()) return length.status();
  return open_npy(std::make_unique<FileBytes>(path, *std::move(file), *length), path);
}

absl::StatusOr<std::unique_ptr<MatrixReader>> open_npy(std::unique_ptr<ByteSource> bytes,
                                                       const std::string& name) {
  const auto read = [&](Index offset, std::span<char> into) { return bytes->read(offset, into); };
  const absl::StatusOr<NpyHeader> header = read_npy_header(read, bytes->size(), name);
  if (!header.ok()) return header.status();
  return std::make_unique<NpyReader>(name, std::move(bytes), *header);
}

}  // namespace tileyard
