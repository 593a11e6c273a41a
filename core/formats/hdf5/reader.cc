#include "core/formats/hdf5/reader.h"

#include <absl/strings/str_join.h>

#include <array>
#include <bit>
#include <limits>

#include "core/formats/hdf5/parts.h"
#include "core/formats/input_file.h"
#include "core/formats/npy/dtype.h"
#include "core/formats/raster.h"

namespace tileyard {
namespace {

// A stored chunk up to this size is decompressed only once.
constexpr std::size_t kChunkCacheBytes = std::size_t{64} << 20;
constexpr std::size_t kMostNamesListed = 8;

class Hdf5Reader final : public MatrixReader {
 public:
  Hdf5Reader(const Hdf5Library& h5, std::string file) : h5_(h5), name_(std::move(file)), parts_(h5) {}

  absl::Status open_dataset(std::string dataset) {
    file_ = open_hdf5_to_read(h5_, name_);
    if (!file_.valid()) return damaged();

    if (dataset.empty()) {
      const std::vector<std::string> names = dataset_names();
      if (names.size() != 1) return no_such_dataset("needs the name of a dataset");
      dataset = names[0];
    }
    const absl::StatusOr<bool> found = parts_.check(file_, dataset);
    if (!found.ok()) return found.status();
    if (!*found) return no_such_dataset("has no dataset " + dataset);
    const Hdf5Id cache(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_DATASET_ACCESS_ID")));
    h5_.H5Pset_chunk_cache(cache.get(), H5D_CHUNK_CACHE_NSLOTS_DEFAULT, kChunkCacheBytes, 1);
    dataset_ = Hdf5Id(h5_, h5_.H5Dopen2(file_.get(), dataset.c_str(), cache.get()));
    if (!dataset_.valid()) return damaged();
    absl::StrAppend(&name_, ":", dataset);

    if (absl::Status shape = read_shape(); !shape.ok()) return shape;
    if (!choose_type()) return bad_file(name_, " does not hold numbers of a type that Tileyard can hold.");
    choose_panel();
    transfer_ = Hdf5Id(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_DATASET_XFER_ID")));
    h5_.H5Pset_type_conv_cb(transfer_.get(), on_changed_number, this);
    return absl::OkStatus();
  }

  const MatrixHeader& header() const override { return header_; }
  std::vector<std::string> remarks() const override { return parts_.remarks(); }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (raster_.done()) {
      if (panel_.row >= header_.rows || header_.cols == 0) return false;
      raster_ = Raster({panel_.row, panel_.col, std::min(panel_.rows, header_.rows - panel_.row),
                        std::min(panel_.cols, header_.cols - panel_.col)},
                       false, header_.type);
      panel_.col = header_.cols - panel_.col > panel_.cols ? panel_.col + panel_.cols : 0;
      if (panel_.col == 0) panel_.row += panel_.rows;
    }
    raster_.advance(chunk);
    const std::array start = {static_cast<hsize_t>(chunk.area.row), static_cast<hsize_t>(chunk.area.col)};
    const std::array count = {static_cast<hsize_t>(chunk.area.rows), static_cast<hsize_t>(chunk.area.cols)};
    const Hdf5Id in_file(h5_, h5_.H5Dget_space(dataset_.get()));
    const int rank = h5_.H5Sget_simple_extent_dims(in_file.get(), nullptr, nullptr);
    const Hdf5Id in_memory(h5_, h5_.H5Screate_simple(rank, count.data(), nullptr));
    if (rank > 0 && h5_.H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, start.data(), nullptr,
                                            count.data(), nullptr) < 0) {
      return damaged();
    }
    if (h5_.H5Dread(dataset_.get(), memory_type_.get(), in_memory.get(), in_file.get(), transfer_.get(),
                    chunk.data.data()) < 0) {
      if (!changed_number_) return damaged();
      return bad_file(name_, " takes a number from its sources that does not fit in ", name_of(header_.type),
                      ". Give it the type of its sources.");
    }
    if (!uint64_) return true;
    if (absl::Status fits = check_uint64(chunk.data.data(), chunk.area, false, name_); !fits.ok())
      return fits;
    return true;
  }

 private:
  // The sources of a virtual dataset may have a wider type than it has, and the library would clip them.
  static H5T_conv_ret_t on_changed_number(H5T_conv_except_t change, hid_t /*from*/, hid_t /*to*/,
                                          void* /*number*/, void* /*result*/, void* self) {
    auto& reader = *static_cast<Hdf5Reader*>(self);
    const bool not_finite =
        change == H5T_CONV_EXCEPT_PINF || change == H5T_CONV_EXCEPT_NINF || change == H5T_CONV_EXCEPT_NAN;
    if (not_finite && !is_integer(reader.header_.type)) return H5T_CONV_UNHANDLED;
    reader.changed_number_ = true;
    return H5T_CONV_ABORT;
  }

  absl::Status damaged() const {
    return bad_file("cannot read ", name_, " as HDF5: ", h5_.last_error(), ".");
  }

  // At most one more than are ever listed.
  std::vector<std::string> dataset_names() const {
    std::vector<std::string> found;
    const auto visit = [](hid_t, const char* name, const H5O_info2_t* info, void* into) -> herr_t {
      auto& names = *static_cast<std::vector<std::string>*>(into);
      if (info->type == H5O_TYPE_DATASET) names.push_back(absl::StrCat("/", name));
      return names.size() > kMostNamesListed ? 1 : 0;
    };
    h5_.H5Ovisit3(file_.get(), H5_INDEX_NAME, H5_ITER_INC, visit, &found, H5O_INFO_BASIC);
    return found;
  }

  absl::Status no_such_dataset(std::string_view problem) const {
    std::vector<std::string> names = dataset_names();
    if (names.empty()) return bad_file(name_, " holds no dataset.");
    if (names.size() > kMostNamesListed) names.back() = "...";
    return bad_file(name_, " ", problem, ": it holds ", absl::StrJoin(names, ", "), ". Name one, as in ",
                    name_, ":", names[0], ".");
  }

  absl::Status read_shape() {
    const Hdf5Id space(h5_, h5_.H5Dget_space(dataset_.get()));
    std::array<hsize_t, H5S_MAX_RANK> extents = {1, 1};
    const int rank = h5_.H5Sget_simple_extent_dims(space.get(), extents.data(), nullptr);
    if (rank < 0) return damaged();
    if (rank > 2)
      return bad_file(name_, " has ", rank, " dimensions. Reshape it to a vector or a matrix first.");
    if (h5_.H5Sget_simple_extent_type(space.get()) == H5S_NULL) extents[0] = 0;
    if (std::max(extents[0], extents[1]) > hsize_t{std::numeric_limits<Index>::max() / 2}) {
      return bad_file(name_, " claims ", extents[0], " x ", extents[1], " elements, which no memory holds.");
    }
    header_.rows = static_cast<Index>(extents[0]);
    header_.cols = static_cast<Index>(extents[1]);
    header_.vector = rank < 2;
    return absl::OkStatus();
  }

  // Types widen as those of a .npy file do. The library converts the elements.
  bool choose_type() {
    const Hdf5Id stored(h5_, h5_.H5Dget_type(dataset_.get()));
    const H5T_class_t kind = h5_.H5Tget_class(stored.get());
    const auto size = static_cast<Index>(h5_.H5Tget_size(stored.get()));
    if (kind == H5T_COMPOUND) return choose_compound(stored);
    if (kind == H5T_COMPLEX) {
      header_.type = size <= 8 ? ElementType::complex64 : ElementType::complex128;
      const char* name = size <= 8 ? "H5T_COMPLEX_IEEE_F32LE" : "H5T_COMPLEX_IEEE_F64LE";
      memory_type_ = Hdf5Id(h5_, h5_.H5Tcopy(h5_.constant(name)));
      return size <= 16;
    }
    // h5py stores a bool as an enumeration.
    if ((kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) || size > 8) return false;
    const char letter = kind == H5T_FLOAT ? 'f' : (h5_.H5Tget_sign(stored.get()) == H5T_SGN_NONE ? 'u' : 'i');
    const NpyDtype dtype{letter, static_cast<Index>(std::bit_ceil<std::size_t>(size))};
    header_.type = dtype.element_type();
    uint64_ = dtype.is_uint64();
    memory_type_ =
        uint64_ ? Hdf5Id(h5_, h5_.H5Tcopy(h5_.constant("H5T_STD_U64LE"))) : make_hdf5_type(h5_, header_.type);
    return true;
  }

  bool choose_compound(const Hdf5Id& stored) {
    constexpr std::pair<const char*, const char*> kFields[] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};
    // 0 unless the field is a floating-point number.
    const auto float_size = [&](const char* field) -> std::size_t {
      const int index = h5_.H5Tget_member_index(stored.get(), field);
      if (index < 0) return 0;
      const Hdf5Id part(h5_, h5_.H5Tget_member_type(stored.get(), index));
      return h5_.H5Tget_class(part.get()) == H5T_FLOAT ? h5_.H5Tget_size(part.get()) : 0;
    };
    for (const auto& [real, imaginary] : kFields) {
      const auto [narrower, wider] = std::minmax({float_size(real), float_size(imaginary)});
      if (h5_.H5Tget_nmembers(stored.get()) != 2 || narrower == 0 || wider > 8) continue;
      header_.type = wider <= 4 ? ElementType::complex64 : ElementType::complex128;
      memory_type_ = make_hdf5_type(h5_, header_.type, real, imaginary);
      return true;
    }
    return false;
  }

  // A dataset stored in chunks is read in panels of whole ones, as many as fill a chunk of ours.
  void choose_panel() {
    panel_ = {0, 0, header_.rows, header_.cols};
    const Hdf5Id creation(h5_, h5_.H5Dget_create_plist(dataset_.get()));
    std::array<hsize_t, 2> stored = {1, 1};
    if (h5_.H5Pget_chunk(creation.get(), 2, stored.data()) < 0 || header_.cols == 0) return;
    const Index most = kMatrixChunkBytes / size_of(header_.type);
    const auto height = static_cast<Index>(std::clamp<hsize_t>(stored[0], 1, hsize_t{1} << 32));
    const auto width = static_cast<Index>(std::clamp<hsize_t>(stored[1], 1, hsize_t{1} << 32));
    panel_.cols = std::min(header_.cols, width * std::max<Index>(1, most / height / width));
    panel_.rows = height * std::max<Index>(1, most / height / panel_.cols);
  }

  const Hdf5Library& h5_;
  std::string name_;
  Hdf5Id file_;
  Hdf5Parts parts_;
  Hdf5Id dataset_;
  Hdf5Id memory_type_;
  Hdf5Id transfer_;
  bool uint64_ = false;
  bool changed_number_ = false;
  MatrixHeader header_;
  // The next one.
  Rectangle panel_;
  Raster raster_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_hdf5(const MatrixPath& path) {
  if (absl::Status readable = open_input(path.file).status(); !readable.ok()) return readable;
  const absl::StatusOr<const Hdf5Library*> h5 = Hdf5Library::load(path.file);
  if (!h5.ok()) return h5.status();
  auto reader = std::make_unique<Hdf5Reader>(**h5, path.file);
  if (absl::Status opened = reader->open_dataset(path.dataset); !opened.ok()) return opened;
  return reader;
}

}  // namespace tileyard
