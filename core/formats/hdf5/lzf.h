// LZF, the compression that h5py brings along and the HDF5 library lacks.
#pragma once

#include <hdf5.h>

namespace tileyard {

// For H5Zregister. It only decompresses.
const H5Z_class2_t* hdf5_lzf_filter();

}  // namespace tileyard
