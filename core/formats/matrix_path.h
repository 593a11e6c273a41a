// What a path says about a matrix file's format.
#pragma once

#include <string>

namespace tileyard {

enum class FileFormat { unknown, npy, matrix_market, csv, tsv, text, hdf5 };

struct MatrixPath {
  static MatrixPath parse(const std::string& path);

  // The path without the ":/name" of an HDF5 dataset.
  std::string file;
  // Empty if none is named.
  std::string dataset;
  FileFormat format = FileFormat::unknown;
  // Only the formats that are text may be compressed.
  bool gzip = false;
};

// For error messages.
inline constexpr const char* kKnownExtensions = ".npy, .mtx, .mtx.gz, .csv, .tsv, .txt or .h5";

}  // namespace tileyard
