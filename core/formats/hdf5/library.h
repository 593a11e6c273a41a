// The HDF5 library, loaded on first use: with all that it needs, it would add 7 ms to every start of the CLI.
#pragma once

#include <absl/status/statusor.h>
#include <hdf5.h>
#include <tileyard/types.h>

#include <string>
#include <utility>

namespace tileyard {

// clang-format off
#define TILEYARD_HDF5_FUNCTIONS(X) \
  X(H5open) X(H5Eset_auto2) X(H5Ewalk2) X(H5Idec_ref) X(H5Fopen) X(H5Fcreate) X(H5Pcreate) \
  X(H5Pset_file_locking) X(H5Pset_fapl_stdio) X(H5Pset_chunk_cache) X(H5Pget_chunk) \
  X(H5Pset_create_intermediate_group) X(H5Ovisit3) X(H5Oexists_by_name) X(H5Ldelete) X(H5Dopen2) \
  X(H5Dcreate2) X(H5Dget_space) X(H5Dget_type) X(H5Dget_create_plist) X(H5Dread) X(H5Dget_offset) \
  X(H5Pset_alloc_time) X(H5Pset_fill_time) X(H5Pset_elink_cb) X(H5Screate_simple) X(H5Sselect_hyperslab) \
  X(H5Sget_simple_extent_type) X(H5Sget_simple_extent_dims) X(H5Tget_class) X(H5Tget_size) X(H5Tget_sign) \
  X(H5Tget_nmembers) X(H5Tget_member_type) X(H5Tget_member_index) X(H5Tcreate) X(H5Tinsert) X(H5Tcopy) \
  X(H5Zregister) X(H5Zfilter_avail) X(H5Pget_nfilters) X(H5Pget_filter2) X(H5Pset_type_conv_cb) \
  X(H5Fget_name) X(H5Iget_file_id) X(H5Lget_info2) X(H5Lget_val) X(H5Lunpack_elink_val) \
  X(H5Dget_access_plist) X(H5Dget_space_status) X(H5Pget_layout) X(H5Pfill_value_defined) \
  X(H5Pget_external_count) X(H5Pget_external) X(H5Pget_efile_prefix) X(H5Pget_virtual_count) \
  X(H5Pget_virtual_filename) X(H5Pget_virtual_dsetname) X(H5Pget_virtual_vspace) X(H5Pget_virtual_srcspace) \
  X(H5Pget_virtual_prefix) X(H5Pset_virtual_view) X(H5Pset_virtual_printf_gap) X(H5Sget_select_npoints) \
  X(H5Sget_select_type) X(H5Sget_select_bounds) X(H5Tenum_create) X(H5Tenum_insert) X(H5Tenum_valueof) \
  X(H5Aexists_by_name) X(H5Aopen_by_name) X(H5Aget_type) X(H5Aget_space) X(H5Aread) X(H5Tis_variable_str) \
  X(H5free_memory)
// clang-format on

// Only one thread at a time may use it.
class Hdf5Library {
 public:
  // Errors call the file that needs the library `name`.
  static absl::StatusOr<const Hdf5Library*> load(const std::string& name);

  // NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare.
#define TILEYARD_HDF5_DECLARE(function) decltype(&::function) function = nullptr;
  TILEYARD_HDF5_FUNCTIONS(TILEYARD_HDF5_DECLARE)
#undef TILEYARD_HDF5_DECLARE

  // What the macro of this name, such as H5T_NATIVE_DOUBLE, stands for. A property list class is
  // H5P_CLS_..._ID.
  hid_t constant(const std::string& name) const;
  // The first cause of the last call's failure.
  std::string last_error() const;

 private:
  void* handle_ = nullptr;
};

// Owns an identifier of any kind. That of a failed call is negative, and makes every later call on it fail.
class Hdf5Id {
 public:
  Hdf5Id() = default;
  Hdf5Id(const Hdf5Library& library, hid_t id) : library_(&library), id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept
      : library_(other.library_), id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Hdf5Id& operator=(Hdf5Id&& other) noexcept {
    std::swap(library_, other.library_);
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Id() { close(); }

  hid_t get() const { return id_; }
  bool valid() const { return id_ >= 0; }
  // False if what was still to be written could not be.
  bool close() { return !valid() || library_->H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)) >= 0; }

 private:
  const Hdf5Library* library_ = nullptr;
  hid_t id_ = H5I_INVALID_HID;
};

Hdf5Id open_hdf5_to_read(const Hdf5Library& h5, const std::string& path);

// Our elements as h5py describes them. A boolean is an enumeration, and a complex number is a compound.
Hdf5Id make_hdf5_type(const Hdf5Library& h5, ElementType type, const char* real = "r",
                      const char* imaginary = "i");

}  // namespace tileyard
