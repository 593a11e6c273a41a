// The element types that an HDF5 dataset may hold, and how they become ours.
#pragma once

#include <optional>

#include "core/formats/hdf5/library.h"

namespace tileyard {

struct Hdf5Elements {
  // Types load as those of a .npy file do. `logical` says that plain bytes are booleans, as in MATLAB. Empty
  // if it is not a type of numbers that we can hold.
  static std::optional<Hdf5Elements> of(const Hdf5Library& h5, const Hdf5Id& dataset, bool logical);

  ElementType type = ElementType::float64;
  // What the library is to convert the elements to. It leaves a boolean's byte as it is, whatever its value.
  Hdf5Id memory_type;
  // Then it keeps the bits, and the caller must pass them through check_uint64.
  bool uint64 = false;
};

}  // namespace tileyard
