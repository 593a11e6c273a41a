#include "core/formats/npy/reader.h"

#include "core/formats/input_file.h"
#include "core/formats/npy/header.h"
#include "core/formats/raster.h"

namespace tileyard {
namespace {

class NpyReader final : public MatrixReader {
 public:
  NpyReader(std::string path, Descriptor file, const NpyHeader& header)
      : path_(std::move(path)),
        file_(std::move(file)),
        header_(header),
        raster_({0, 0, header.matrix.rows, header.matrix.cols}, header.column_major, header.matrix.type),
        offset_(header.data_offset) {}

  const MatrixHeader& header() const override { return header_.matrix; }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (raster_.done()) return false;
    raster_.advance(chunk);
    const bool plain = header_.dtype.is_plain_copy();
    std::string& bytes = plain ? chunk.data : unconverted_;
    bytes.resize(chunk.area.size() * header_.dtype.size);
    absl::Status read = header_.shuffles_columns() ? read_columns(chunk.area, bytes)
                                                   : read_exactly(file_.number(), path_, offset_, bytes);
    if (!read.ok()) return read;
    offset_ += std::ssize(bytes);
    if (!plain) {
      header_.dtype.convert(reinterpret_cast<const std::byte*>(bytes.data()), chunk.area.size(),
                            reinterpret_cast<std::byte*>(chunk.data.data()));
    }
    if (header_.dtype.is_uint64())
      read = check_uint64(chunk.data.data(), chunk.area, chunk.column_major, path_);
    if (!read.ok()) return read;
    return true;
  }

 private:
  absl::Status read_columns(const Rectangle& area, std::string& bytes) const {
    std::string column(area.rows * header_.dtype.size, '\0');
    for (Index j = 0; j < area.cols; ++j) {
      const Index first = area.row + header_.place_of_column(area.col + j) * header_.matrix.rows;
      absl::Status read =
          read_exactly(file_.number(), path_, header_.data_offset + first * header_.dtype.size, column);
      if (!read.ok()) return read;
      column.copy(&bytes[j * column.size()], column.size());
    }
    return absl::OkStatus();
  }

  std::string path_;
  Descriptor file_;
  NpyHeader header_;
  Raster raster_;
  Index offset_;
  std::string unconverted_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_npy(const std::string& path) {
  absl::StatusOr<Descriptor> file = open_input(path);
  if (!file.ok()) return file.status();
  const absl::StatusOr<NpyHeader> header = read_npy_header(file->number(), path);
  if (!header.ok()) return header.status();
  return std::make_unique<NpyReader>(path, *std::move(file), *header);
}

}  // namespace tileyard
