#include "core/formats/hdf5/library.h"

#include <absl/strings/str_cat.h>
#include <dlfcn.h>

#include <algorithm>

#include "core/formats/hdf5/lzf.h"

namespace tileyard {

absl::StatusOr<const Hdf5Library*> Hdf5Library::load(const std::string& name) {
  static const auto* const loaded = new absl::StatusOr<Hdf5Library>([]() -> absl::StatusOr<Hdf5Library> {
    Hdf5Library library;
    library.handle_ = ::dlopen("libhdf5.so", RTLD_NOW | RTLD_LOCAL);
    if (library.handle_ == nullptr) return absl::NotFoundError(::dlerror());
    bool complete = true;
#define TILEYARD_HDF5_RESOLVE(function)                                                                 \
  library.function = reinterpret_cast<decltype(library.function)>(::dlsym(library.handle_, #function)); \
  complete = complete && library.function != nullptr;
    TILEYARD_HDF5_FUNCTIONS(TILEYARD_HDF5_RESOLVE)
#undef TILEYARD_HDF5_RESOLVE
    if (!complete || library.H5open() < 0)
      return absl::NotFoundError("libhdf5.so is older than version 1.12");
    library.H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    library.H5Zregister(hdf5_lzf_filter());
    return library;
  }());
  if (loaded->ok()) return &**loaded;
  return absl::FailedPreconditionError(absl::StrCat(name, " needs the HDF5 library, which cannot be loaded (",
                                                    loaded->status().message(), ")."));
}

hid_t Hdf5Library::constant(const std::string& name) const {
  const auto* id = static_cast<const hid_t*>(::dlsym(handle_, (name + "_g").c_str()));
  return id != nullptr ? *id : H5I_INVALID_HID;
}

std::string Hdf5Library::last_error() const {
  std::string text = "unknown error";
  const auto take_first = [](unsigned depth, const H5E_error2_t* error, void* into) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(into) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &text);
  return text.substr(0, std::min<std::size_t>(text.find('\n'), 200));
}

Hdf5Id open_hdf5_to_read(const Hdf5Library& h5, const std::string& path) {
  // It lasts, because closing it would clear the cause of a failure.
  static const hid_t access = [&] {
    const hid_t list = h5.H5Pcreate(h5.constant("H5P_CLS_FILE_ACCESS_ID"));
    // Some cluster file systems refuse locks.
    h5.H5Pset_file_locking(list, false, true);
    return list;
  }();
  return {h5, h5.H5Fopen(path.c_str(), H5F_ACC_RDONLY, access)};
}

Hdf5Id make_hdf5_type(const Hdf5Library& h5, ElementType type, const char* real, const char* imaginary) {
  if (type == ElementType::boolean) {
    Hdf5Id enumeration(h5, h5.H5Tenum_create(h5.constant("H5T_STD_I8LE")));
    for (const bool value : {false, true})
      h5.H5Tenum_insert(enumeration.get(), value ? "TRUE" : "FALSE", &value);
    return enumeration;
  }
  const std::size_t part_size = size_of(type) / (is_complex(type) ? 2 : 1);
  const char* family = is_unsigned(type) ? "H5T_STD_U" : (is_integer(type) ? "H5T_STD_I" : "H5T_IEEE_F");
  const hid_t part = h5.constant(absl::StrCat(family, part_size * 8, "LE"));
  if (!is_complex(type)) return {h5, h5.H5Tcopy(part)};
  Hdf5Id compound(h5, h5.H5Tcreate(H5T_COMPOUND, 2 * part_size));
  h5.H5Tinsert(compound.get(), real, 0, part);
  h5.H5Tinsert(compound.get(), imaginary, part_size, part);
  return compound;
}

}  // namespace tileyard
