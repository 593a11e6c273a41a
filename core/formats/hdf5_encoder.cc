#include "core/formats/hdf5_encoder.h"

#include <sys/sendfile.h>

#include <array>
#include <cerrno>

#include "core/formats/hdf5_library.h"

namespace tileyard {
namespace {

constexpr const char* kDefaultDataset = "/data";

class Hdf5Encoder final : public Encoder {
 public:
  Hdf5Encoder(const Hdf5Library& h5, const MatrixPath& path)
      : h5_(h5),
        path_(path.file),
        name_(path.dataset.empty() ? kDefaultDataset : path.dataset),
        access_(h5, h5.H5Pcreate(h5.constant("H5P_CLS_FILE_ACCESS_ID"))) {
    // The default driver insists on finding the real name of the file, which has none yet.
    h5_.H5Pset_fapl_stdio(access_.get());
    h5_.H5Pset_file_locking(access_.get(), false, true);
  }

  absl::Status check_existing() const {
    if (!exists()) return absl::OkStatus();
    const Hdf5Id file(h5_, h5_.H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access_.get()));
    if (!file.valid()) return failure();
    const bool taken = h5_.H5Oexists_by_name(file.get(), name_.c_str(), H5P_DEFAULT) > 0;
    if (!taken || holds_dataset(file)) return absl::OkStatus();
    return bad_file("cannot write ", path_, ":", name_, ": it is a group. Name a dataset in it.");
  }

  absl::Status begin(const MatrixHeader& header, AtomicFile& file) override {
    header_ = header;
    const bool existing = exists();
    if (absl::Status copied = existing ? copy_existing(file) : absl::OkStatus(); !copied.ok()) return copied;
    const std::string copy = file.private_path();
    file_ = Hdf5Id(h5_, existing ? h5_.H5Fopen(copy.c_str(), H5F_ACC_RDWR, access_.get())
                                 : h5_.H5Fcreate(copy.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access_.get()));
    if (!file_.valid()) return failure();
    if (holds_dataset(file_) && h5_.H5Ldelete(file_.get(), name_.c_str(), H5P_DEFAULT) < 0) return failure();

    const std::array extents = {static_cast<hsize_t>(header.rows), static_cast<hsize_t>(header.cols)};
    const Hdf5Id space(h5_, h5_.H5Screate_simple(header.vector ? 1 : 2, extents.data(), nullptr));
    const Hdf5Id link(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_LINK_CREATE_ID")));
    h5_.H5Pset_create_intermediate_group(link.get(), 1);
    type_ = make_hdf5_type(h5_, header.type);
    dataset_ = Hdf5Id(h5_, h5_.H5Dcreate2(file_.get(), name_.c_str(), type_.get(), space.get(), link.get(),
                                          H5P_DEFAULT, H5P_DEFAULT));
    return dataset_.valid() ? absl::OkStatus() : failure();
  }

  absl::Status write(std::string_view elements) override {
    while (!elements.empty()) {
      const Index count = std::ssize(elements) / size_of(header_.type);
      Rectangle area{written_ / header_.cols, written_ % header_.cols, count / header_.cols, header_.cols};
      if (area.col > 0 || area.rows == 0)
        area = {area.row, area.col, 1, std::min(count, area.cols - area.col)};
      const Hdf5Selection selection(h5_, dataset_, area);
      if (h5_.H5Dwrite(dataset_.get(), type_.get(), selection.in_memory.get(), selection.in_file.get(),
                       H5P_DEFAULT, elements.data()) < 0) {
        return failure();
      }
      written_ += area.size();
      elements.remove_prefix(area.size() * size_of(header_.type));
    }
    return absl::OkStatus();
  }

  absl::Status finish() override { return dataset_.close() && file_.close() ? absl::OkStatus() : failure(); }

 private:
  // An empty file, as mktemp leaves one, has nothing to keep.
  bool exists() const {
    std::error_code error;
    return std::filesystem::file_size(path_, error) > 0 && !error;
  }

  bool holds_dataset(const Hdf5Id& file) const {
    return Hdf5Id(h5_, h5_.H5Dopen2(file.get(), name_.c_str(), H5P_DEFAULT)).valid();
  }

  absl::Status copy_existing(const AtomicFile& file) const {
    const absl::StatusOr<FileDescriptor> old = open_input(path_);
    if (!old.ok()) return old.status();
    for (ssize_t count = 1; count != 0;) {
      count = ::sendfile(file.descriptor(), old->get(), nullptr, std::size_t{1} << 30);
      if (count < 0 && errno != EINTR) return file.system_error();
    }
    return absl::OkStatus();
  }

  absl::Status failure() const {
    return bad_file("cannot write ", path_, ":", name_, " as HDF5: ", h5_.last_error(), ".");
  }

  const Hdf5Library& h5_;
  std::string path_;
  std::string name_;
  MatrixHeader header_;
  Hdf5Id access_;
  Hdf5Id file_;
  Hdf5Id type_;
  Hdf5Id dataset_;
  Index written_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Encoder>> make_hdf5_encoder(const MatrixPath& path) {
  const absl::StatusOr<const Hdf5Library*> h5 = Hdf5Library::load(path.file);
  if (!h5.ok()) return h5.status();
  auto encoder = std::make_unique<Hdf5Encoder>(**h5, path);
  if (absl::Status existing = encoder->check_existing(); !existing.ok()) return existing;
  return encoder;
}

}  // namespace tileyard
