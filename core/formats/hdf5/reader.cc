#include "core/formats/hdf5/reader.h"

#include <array>
#include <limits>

#include "core/formats/hdf5/elements.h"
#include "core/formats/hdf5/matlab.h"
#include "core/formats/hdf5/parts.h"
#include "core/formats/input_file.h"
#include "core/formats/member_names.h"
#include "core/formats/npy/dtype.h"
#include "core/formats/raster.h"

namespace tileyard {
namespace {

// A stored chunk up to this size is decompressed only once.
constexpr std::size_t kChunkCacheBytes = std::size_t{64} << 20;

// At most one more than are ever listed. The parts of MATLAB's values are left out.
std::vector<std::string> dataset_names(const Hdf5Library& h5, const Hdf5Id& file) {
  struct Search {
    const Hdf5Library& h5;
    hid_t file;
    std::vector<std::string> names;
    // The last group whose contents do not count, with a "/" after it. They come right after the group.
    std::string skipped;
  };
  const auto visit = [](hid_t, const char* name, const H5O_info2_t* info, void* state) -> herr_t {
    auto& search = *static_cast<Search*>(state);
    const std::string path = absl::StrCat("/", name);
    if (!search.skipped.empty() && path.starts_with(search.skipped)) return 0;
    const bool internal = path == "/#refs#" || path == "/#subsystem#";
    const bool value =
        !internal && info->type == H5O_TYPE_GROUP && is_matlab_value(search.h5, search.file, name);
    if (internal || value) search.skipped = path + "/";
    if (value || info->type == H5O_TYPE_DATASET) search.names.push_back(path);
    return search.names.size() > kMostNamesListed ? 1 : 0;
  };
  Search found{h5, file.get()};
  h5.H5Ovisit3(file.get(), H5_INDEX_NAME, H5_ITER_INC, visit, &found, H5O_INFO_BASIC);
  return found.names;
}

class Hdf5Reader final : public MatrixReader {
 public:
  Hdf5Reader(const Hdf5Library& h5, std::string file) : h5_(h5), name_(std::move(file)), parts_(h5) {}

  absl::Status open_dataset(const MatrixPath& path) {
    file_ = open_hdf5_to_read(h5_, name_);
    if (!file_.valid()) return damaged();

    const std::string_view noun = path.format == FileFormat::mat ? "variable" : "dataset";
    std::string dataset = path.member;
    if (dataset.empty()) {
      const std::vector<std::string> names = dataset_names(h5_, file_);
      if (names.size() != 1) return no_such_member(path, noun, names);
      dataset = names[0];
    }
    absl::StrAppend(&name_, ":", dataset);
    const absl::StatusOr<std::optional<MatlabVariable>> variable =
        find_matlab_variable(h5_, file_, dataset, name_);
    if (!variable.ok()) return variable.status();
    const absl::StatusOr<bool> found = parts_.check(file_, dataset);
    if (!found.ok()) return found.status();
    if (!*found) return no_such_member(path, noun, dataset_names(h5_, file_));
    if (path.format == FileFormat::mat && !variable->has_value()) {
      return bad_file(name_, " has no MATLAB class, so nothing says which way up it is. ",
                      "To read it as h5py shows it, end the file's name in .h5.");
    }
    const Hdf5Id cache(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_DATASET_ACCESS_ID")));
    h5_.H5Pset_chunk_cache(cache.get(), H5D_CHUNK_CACHE_NSLOTS_DEFAULT, kChunkCacheBytes, 1);
    dataset_ = Hdf5Id(h5_, h5_.H5Dopen2(file_.get(), dataset.c_str(), cache.get()));
    if (!dataset_.valid()) return damaged();
    return read_header(*variable);
  }

  const MatrixHeader& header() const override { return header_; }
  std::vector<std::string> remarks() const override { return parts_.remarks(); }

  void suit(const Layout& layout, Index memory) override {
    if (stored_.size() > 0) choose_panels(longest_strip(layout, transposed_, memory));
  }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    if (raster_.done()) {
      if (panels_.done()) return false;
      const Rectangle place = panels_.next();
      const Index row = place.row * panel_.rows, col = place.col * panel_.cols;
      raster_ = Raster(
          {row, col, std::min(panel_.rows, stored_.rows - row), std::min(panel_.cols, stored_.cols - col)},
          false, header_.type);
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
    if (h5_.H5Dread(dataset_.get(), elements_.memory_type.get(), in_memory.get(), in_file.get(),
                    transfer_.get(), chunk.data.data()) < 0) {
      if (!changed_number_) return damaged();
      return bad_file(name_, " takes a number from its sources that does not fit in ", name_of(header_.type),
                      ". Give it the type of its sources.");
    }
    if (header_.type == ElementType::boolean) {
      for (char& byte : chunk.data) byte = byte != 0 ? 1 : 0;
    }
    if (transposed_) {
      std::swap(chunk.area.row, chunk.area.col);
      std::swap(chunk.area.rows, chunk.area.cols);
      chunk.column_major = true;
    }
    if (!elements_.uint64) return true;
    absl::Status fits = check_uint64(chunk.data.data(), chunk.area, chunk.column_major, name_);
    if (!fits.ok()) return fits;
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

  absl::Status read_header(const std::optional<MatlabVariable>& variable) {
    if (variable && variable->empty) {
      const absl::StatusOr<MatrixHeader> empty =
          read_empty_matlab_shape(h5_, dataset_, variable->type, name_);
      if (empty.ok()) header_ = *empty;
      return empty.status();
    }
    if (absl::Status shape = read_shape(); !shape.ok()) return shape;
    transposed_ = variable && !header_.vector;
    header_.rows = transposed_ ? stored_.cols : stored_.rows;
    header_.cols = transposed_ ? stored_.rows : stored_.cols;

    std::optional<Hdf5Elements> elements =
        Hdf5Elements::of(h5_, dataset_, variable && variable->type == ElementType::boolean);
    if (!elements) return bad_file(name_, " does not hold numbers of a type that Tileyard can hold.");
    elements_ = *std::move(elements);
    header_.type = elements_.type;
    if (stored_.rows > 0 && stored_.cols > 0) choose_panels(kWholeLines);
    transfer_ = Hdf5Id(h5_, h5_.H5Pcreate(h5_.constant("H5P_CLS_DATASET_XFER_ID")));
    h5_.H5Pset_type_conv_cb(transfer_.get(), on_changed_number, this);
    return absl::OkStatus();
  }

  absl::Status read_shape() {
    const Hdf5Id space(h5_, h5_.H5Dget_space(dataset_.get()));
    std::array<hsize_t, H5S_MAX_RANK> extents = {1, 1};
    const int rank = h5_.H5Sget_simple_extent_dims(space.get(), extents.data(), nullptr);
    if (rank < 0) return damaged();
    if (rank > 2) return too_many_dimensions(name_, rank);
    if (h5_.H5Sget_simple_extent_type(space.get()) == H5S_NULL) extents[0] = 0;
    if (std::max(extents[0], extents[1]) > hsize_t{std::numeric_limits<Index>::max() / 2}) {
      return bad_file(name_, " claims ", extents[0], " x ", extents[1], " elements, which no memory holds.");
    }
    stored_.rows = static_cast<Index>(extents[0]);
    stored_.cols = static_cast<Index>(extents[1]);
    header_.vector = rank < 2;
    return absl::OkStatus();
  }

  // A dataset stored in chunks is read in panels of whole ones, as many as fill a chunk of ours.
  void choose_panels(Index strip) {
    panel_ = {0, 0, stored_.rows, std::min(stored_.cols, strip)};
    const Hdf5Id creation(h5_, h5_.H5Dget_create_plist(dataset_.get()));
    if (std::array<hsize_t, 2> extents = {1, 1}; h5_.H5Pget_chunk(creation.get(), 2, extents.data()) >= 0) {
      const Index most = kMatrixChunkBytes / size_of(header_.type);
      const auto height = static_cast<Index>(std::clamp<hsize_t>(extents[0], 1, hsize_t{1} << 32));
      const auto width = static_cast<Index>(std::clamp<hsize_t>(extents[1], 1, hsize_t{1} << 32));
      panel_.cols =
          std::min(stored_.cols, width * std::max<Index>(1, std::min(most / height, strip) / width));
      panel_.rows = height * std::max<Index>(1, most / height / panel_.cols);
    }
    const Rectangle all{0, 0, (stored_.rows - 1) / panel_.rows + 1, (stored_.cols - 1) / panel_.cols + 1};
    panels_ = BlockOrder(all, false, 1, std::max<Index>(strip / panel_.cols, 1));
  }

  const Hdf5Library& h5_;
  std::string name_;
  Hdf5Id file_;
  Hdf5Parts parts_;
  Hdf5Id dataset_;
  Hdf5Elements elements_;
  Hdf5Id transfer_;
  bool changed_number_ = false;
  MatrixHeader header_;
  // The elements that the dataset holds. MATLAB's are the transpose of what `header_` describes.
  Rectangle stored_;
  bool transposed_ = false;
  Rectangle panel_;    // the size of each
  BlockOrder panels_;  // which it counts as elements
  Raster raster_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MatrixReader>> open_hdf5(const MatrixPath& path) {
  const absl::StatusOr<const Hdf5Library*> h5 = Hdf5Library::load(path.file);
  if (!h5.ok()) return h5.status();
  auto reader = std::make_unique<Hdf5Reader>(**h5, path.file);
  if (absl::Status opened = reader->open_dataset(path); !opened.ok()) return opened;
  return reader;
}

}  // namespace tileyard
