// What a path says about a matrix file's format.
#pragma once

#include <string>

namespace tileyard {

enum class FileFormat { unknown, npy, npz, matrix_market, csv, tsv, text, hdf5, mat };

struct MatrixPath {
  static MatrixPath parse(const std::string& path);

  // The path without the ":/name" that chooses one of the arrays of an HDF5, .mat or .npz file.
  std::string file;
  // Empty if none is named.
  std::string member;
  FileFormat format = FileFormat::unknown;
  // Only the formats that are text may be compressed.
  bool gzip = false;
};

// For error messages.
inline constexpr const char* kReadExtensions = ".npy, .npz, .mtx, .mtx.gz, .csv, .tsv, .txt, .h5 and .mat";
inline constexpr const char* kWrittenExtensions = ".npy, .mtx, .mtx.gz, .csv, .tsv, .txt or .h5";

}  // namespace tileyard
