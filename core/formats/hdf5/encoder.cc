#include "core/formats/hdf5/encoder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/formats/hdf5/library.h"
#include "core/formats/input_file.h"
#include "core/formats/output/output_lock.h"

namespace tileyard {
namespace {

constexpr const char* kDefaultDataset = "/data";
// More than the description of one dataset takes.
constexpr Index kMetadataBytes = Index{1} << 16;

class Hdf5Encoder final : public Encoder {
 public:
  Hdf5Encoder(const Hdf5Library& h5, const MatrixPath& path)
      : h5_(h5),
        path_(path.file),
        name_(path.member.empty() ? kDefaultDataset : path.member),
        access_(h5, h5.H5Pcreate(h5.constant("H5P_CLS_FILE_ACCESS_ID"))) {
    // The default driver insists on finding the real name of the file, which has none yet.
    h5_.H5Pset_fapl_stdio(access_.get());
    h5_.H5Pset_file_locking(access_.get(), false, true);
  }

  absl::Status check_existing() const {
    if (!exists()) return absl::OkStatus();
    if (absl::Status idle = open_existing().status(); !idle.ok()) return idle;
    const Hdf5Id file(h5_, h5_.H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access_.get()));
    if (!file.valid()) return failure();
    const bool taken = h5_.H5Oexists_by_name(file.get(), name_.c_str(), H5P_DEFAULT) > 0;
    if (!taken || holds_dataset(file)) return absl::OkStatus();
    return bad_file("cannot write ", path_, ":", name_, ": it is a group. Name a dataset in it.");
  }

  // The library only lays the dataset out, and the elements go straight into the file. It may crash when a
  // write of its own fails, so it starts only once the room is known to be there.
  absl::Status begin(const MatrixHeader& header, AtomicFile& file) override {
    file_ = &file;
    lock_.emplace(file.target());
    file.guard_against_changes();
    const bool existing = exists();
    if (absl::Status copied = existing ? copy_existing(file) : absl::OkStatus(); !copied.ok()) return copied;
    const off_t end = ::lseek(file.descriptor(), 0, SEEK_END);
    const Index bytes = header.rows * header.cols * size_of(header.type);
    errno = ::posix_fallocate(file.descriptor(), end, bytes + kMetadataBytes);
    if (errno != 0 || ::ftruncate(file.descriptor(), end) != 0) return file.system_error();

    const std::string copy = file.private_path();
    Hdf5Id opened(h5_, existing ? h5_.H5Fopen(copy.c_str(), H5F_ACC_RDWR, access_.get())
                                : h5_.H5Fcreate(copy.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access_.get()));
    if (!opened.valid()) return failure();
    const absl::StatusOr<haddr_t> offset = lay_out(opened, header);
    if (!offset.ok()) return offset.status();
    if (!opened.close()) return failure();
    if (bytes > 0 && ::lseek(file.descriptor(), static_cast<off_t>(*offset), SEEK_SET) < 0)
      return file.system_error();
    return absl::OkStatus();
  }

  bool raw() const override { return true; }
  absl::Status write(std::string_view elements) override { return file_->append(elements); }
  absl::Status finish() override { return absl::OkStatus(); }

 private:
  // Makes a contiguous dataset, and returns the place of its first element in the file.
  absl::StatusOr<haddr_t> lay_out(const Hdf5Id& file, const MatrixHeader& header) const {
    // An external link would lead to another file, which is no copy and has offsets of its own.
    const Hdf5Id here(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_DATASET_ACCESS_ID")));
    h5_.H5Pset_elink_cb(here.get(), [](auto...) -> herr_t { return -1; }, nullptr);
    if (holds_dataset(file) && h5_.H5Ldelete(file.get(), name_.c_str(), here.get()) < 0) return failure();
    const std::array extents = {static_cast<hsize_t>(header.rows), static_cast<hsize_t>(header.cols)};
    const Hdf5Id space(h5_, h5_.H5Screate_simple(header.vector ? 1 : 2, extents.data(), nullptr));
    const Hdf5Id type = make_hdf5_type(h5_, header.type);
    const Hdf5Id link(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_LINK_CREATE_ID")));
    h5_.H5Pset_create_intermediate_group(link.get(), 1);
    const Hdf5Id creation(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_DATASET_CREATE_ID")));
    h5_.H5Pset_alloc_time(creation.get(), H5D_ALLOC_TIME_EARLY);
    h5_.H5Pset_fill_time(creation.get(), H5D_FILL_TIME_NEVER);
    const Hdf5Id dataset(h5_, h5_.H5Dcreate2(file.get(), name_.c_str(), type.get(), space.get(), link.get(),
                                             creation.get(), here.get()));
    if (!dataset.valid()) return failure();
    return h5_.H5Dget_offset(dataset.get());
  }

  // An empty file, as mktemp leaves one, has nothing to keep.
  bool exists() const {
    std::error_code error;
    return std::filesystem::file_size(path_, error) > 0 && !error;
  }

  bool holds_dataset(const Hdf5Id& file) const {
    return Hdf5Id(h5_, h5_.H5Dopen2(file.get(), name_.c_str(), H5P_DEFAULT)).valid();
  }

  // With the lock of the library's readers, which excludes those that write through it, such as h5py.
  absl::StatusOr<Descriptor> open_existing() const {
    absl::StatusOr<Descriptor> old = open_input(path_);
    if (!old.ok() || ::flock(old->number(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK) return old;
    return bad_file("cannot write ", path_, ": a program has it open for writing. Close it there first.");
  }

  absl::Status copy_existing(const AtomicFile& file) {
    absl::StatusOr<Descriptor> old = open_existing();
    if (!old.ok()) return old.status();
    old_ = *std::move(old);
    for (ssize_t count = 1; count != 0;) {
      count = ::sendfile(file.descriptor(), old_.number(), nullptr, std::size_t{1} << 30);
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
  Hdf5Id access_;
  AtomicFile* file_ = nullptr;
  std::optional<OutputLock> lock_;
  Descriptor old_;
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
