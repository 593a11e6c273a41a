#include "core/formats/matrix_writer.h"

#include <unistd.h>

#include <optional>

#include "core/formats/hdf5/encoder.h"
#include "core/formats/npy/header.h"
#include "core/formats/text/encoder.h"

namespace tileyard {
namespace {

class NpyEncoder final : public Encoder {
 public:
  absl::Status begin(const MatrixHeader& header, AtomicFile& file) override {
    file_ = &file;
    return file.append(make_npy_header(header, /*column_major=*/false));
  }
  bool raw() const override { return true; }
  absl::Status write(std::string_view elements) override { return file_->append(elements); }
  absl::Status finish() override { return absl::OkStatus(); }

 private:
  AtomicFile* file_ = nullptr;
};

class FileWriter final : public MatrixWriter {
 public:
  FileWriter(MatrixPath path, std::unique_ptr<Encoder> encoder)
      : path_(std::move(path)), encoder_(std::move(encoder)) {}

  bool column_major() const override { return path_.format == FileFormat::matrix_market; }

  absl::Status begin(const MatrixHeader& header) override {
    if (file_) return misuse("was begun twice");
    if (!header.extents.empty() && path_.format != FileFormat::npy) {
      return bad_file(path_.file, " cannot hold ", header.extents.size(),
                      " dimensions. Write a .npy file, or reshape the array first.");
    }
    absl::StatusOr<AtomicFile> file = AtomicFile::create(path_.file);
    if (!file.ok()) return file.status();
    element_size_ = size_of(header.type);
    missing_ = header.rows * header.cols;
    cols_ = header.cols;
    absl::Status begun = encoder_->begin(header, file_.emplace(*std::move(file)));
    start_ = ::lseek(file_->descriptor(), 0, SEEK_CUR);
    return note(std::move(begun));
  }

  absl::Status write(std::string_view elements) override {
    if (!open_) return misuse("is not open");
    const Index count = std::ssize(elements) / element_size_;
    if (count * element_size_ != std::ssize(elements) || count > missing_) {
      return note(misuse("was given elements that do not fit its shape"));
    }
    missing_ -= count;
    return note(encoder_->write(elements));
  }

  bool takes_blocks() const override { return encoder_->raw(); }

  absl::Status write_block(const Rectangle& area, std::string_view elements) override {
    if (!open_ || !file_) return misuse("is not open");
    const Index calls = area.cols < cols_ ? area.rows : 1, each = std::ssize(elements) / calls;
    for (Index k = 0; k < calls; ++k) {
      const Index offset = start_ + ((area.row + k) * cols_ + area.col) * element_size_;
      if (::lseek(file_->descriptor(), offset, SEEK_SET) < 0) return note(file_->system_error());
      if (absl::Status written = write(elements.substr(k * each, each)); !written.ok()) return written;
    }
    return absl::OkStatus();
  }

  absl::Status commit() override {
    if (!open_ || !file_ || missing_ != 0) return misuse("was not given all its elements");
    open_ = false;
    absl::Status status = encoder_->finish();
    if (status.ok()) status = file_->commit();
    encoder_.reset();  // and with it any lock
    return status;
  }

 private:
  // After one failure, the file can never be committed.
  absl::Status note(absl::Status status) {
    open_ = status.ok();
    return status;
  }

  absl::Status misuse(std::string_view what) const {
    return absl::InternalError(absl::StrCat(path_.file, " ", what, ", so it was not written."));
  }

  MatrixPath path_;
  std::optional<AtomicFile> file_;
  std::unique_ptr<Encoder> encoder_;
  Index element_size_ = 1;
  Index cols_ = 0;
  Index start_ = 0;  // of the elements in the file
  Index missing_ = 0;
  bool open_ = false;
};

absl::StatusOr<std::unique_ptr<Encoder>> make_encoder(const MatrixPath& path) {
  switch (path.format) {
    case FileFormat::unknown:
      return bad_file("cannot tell what format ", path.file, " should have. End its name in ",
                      kWrittenExtensions, ".");
    case FileFormat::npy:
      return std::make_unique<NpyEncoder>();
    case FileFormat::npz:
      return bad_file("cannot write ", path.file, ": Tileyard only reads .npz files. Write a .npy file.");
    case FileFormat::mat:
      return bad_file("cannot write ", path.file, ": Tileyard only reads .mat files. Write a .h5 file, ",
                      "and in MATLAB transpose what h5read gives.");
    case FileFormat::hdf5:
      return make_hdf5_encoder(path);
    default:
      return make_text_encoder(path);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixWriter>> MatrixWriter::create(const std::string& path) {
  MatrixPath parsed = MatrixPath::parse(path);
  absl::StatusOr<std::unique_ptr<Encoder>> encoder = make_encoder(parsed);
  if (!encoder.ok()) return encoder.status();
  // Only a trial: where the file needs a hidden name, it should not have one during the work.
  if (absl::Status trial = AtomicFile::create(parsed.file).status(); !trial.ok()) return trial;
  return std::make_unique<FileWriter>(std::move(parsed), *std::move(encoder));
}

}  // namespace tileyard
