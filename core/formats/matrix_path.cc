#include "core/formats/matrix_path.h"

#include <absl/strings/match.h>

#include <string_view>
#include <utility>

namespace tileyard {
namespace {

FileFormat format_by_extension(std::string_view file) {
  constexpr std::pair<std::string_view, FileFormat> kExtensions[] = {
      {".npy", FileFormat::npy},          {".mtx", FileFormat::matrix_market},
      {".mm", FileFormat::matrix_market}, {".csv", FileFormat::csv},
      {".tsv", FileFormat::tsv},          {".txt", FileFormat::text},
      {".dat", FileFormat::text},         {".h5", FileFormat::hdf5},
      {".hdf5", FileFormat::hdf5},        {".npz", FileFormat::npz},
      {".mat", FileFormat::mat}};
  for (const auto& [extension, format] : kExtensions) {
    if (absl::EndsWithIgnoreCase(file, extension)) return format;
  }
  return FileFormat::unknown;
}

bool has_members(FileFormat format) {
  return format == FileFormat::hdf5 || format == FileFormat::mat || format == FileFormat::npz;
}

}  // namespace

MatrixPath MatrixPath::parse(const std::string& path) {
  for (std::size_t colon = path.find(':'); colon != std::string::npos; colon = path.find(':', colon + 1)) {
    const FileFormat format = format_by_extension(path.substr(0, colon));
    if (has_members(format))
      return {.file = path.substr(0, colon), .member = path.substr(colon + 1), .format = format};
  }
  const bool gzip = absl::EndsWithIgnoreCase(path, ".gz");
  FileFormat format = format_by_extension(std::string_view(path).substr(0, path.size() - (gzip ? 3 : 0)));
  if (gzip && (format == FileFormat::npy || has_members(format))) format = FileFormat::unknown;
  return {.file = path, .format = format, .gzip = gzip};
}

}  // namespace tileyard
