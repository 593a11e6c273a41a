#include "tests/unit/core/formats/scratch_folder.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/formats/matrix_reader.h"

namespace tileyard {
namespace {

Complex element(const MatrixChunk& chunk, ElementType type, Index k) {
  return with_any_type(type, [&]<class T>() {
    T value;
    std::memcpy(&value, &chunk.data[k * sizeof(T)], sizeof(T));
    return Complex(static_cast<double>(std::real(value)), static_cast<double>(std::imag(value)));
  });
}

void apply(const MatrixChunk& chunk, Loaded& into) {
  const MatrixHeader& header = into.header;
  const bool block = chunk.kind == MatrixChunk::Kind::block;
  const Rectangle& area = chunk.area;
  const Index count = block ? area.size() : std::ssize(chunk.rows);
  REQUIRE(std::ssize(chunk.data) == count * size_of(header.type));
  REQUIRE(std::ssize(chunk.data) + (block ? 0 : 16 * count) <= kMatrixChunkBytes);
  for (Index k = 0; k < count; ++k) {
    const Index i = block ? area.row + (chunk.column_major ? k % area.rows : k / area.cols) : chunk.rows[k];
    const Index j = block ? area.col + (chunk.column_major ? k / area.rows : k % area.cols) : chunk.cols[k];
    if (i < 0 || i >= header.rows || j < 0 || j >= header.cols) FAIL("an element lies outside the matrix");
    // Adding blocks too shows any that overlap.
    if (!into.elements.empty()) into.elements[i * header.cols + j] += element(chunk, header.type, k);
  }
}

}  // namespace

Loaded load(const std::string& path, std::optional<ElementType> type) {
  const absl::StatusOr<std::unique_ptr<MatrixReader>> reader = MatrixReader::open(path, type);
  if (!reader.ok()) return {.error = std::string(reader.status().message())};
  Loaded loaded{.header = (*reader)->header(), .remarks = (*reader)->remarks()};
  if (loaded.header.bytes() < 1e7) loaded.elements.resize(loaded.header.rows * loaded.header.cols);
  for (MatrixChunk chunk;;) {
    const absl::StatusOr<bool> more = (*reader)->next(chunk);
    if (!more.ok()) return {.error = std::string(more.status().message())};
    if (!*more) return loaded;
    apply(chunk, loaded);
  }
}

Loaded load_bytes(std::string_view name, std::string_view bytes, std::optional<ElementType> type) {
  static const ScratchFolder folder;
  const std::string path = folder.put(name, bytes);
  Loaded loaded = load(path, type);
  std::filesystem::remove(path);
  if (const std::size_t at = loaded.error.find(path); at != std::string::npos) {
    loaded.error.replace(at, path.size(), name);
  }
  return loaded;
}

ScratchFolder::ScratchFolder() : folder_(std::filesystem::temp_directory_path() / "tileyard-test-XXXXXX") {
  REQUIRE(::mkdtemp(folder_.data()) != nullptr);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string ScratchFolder::put(std::string_view name, std::string_view bytes) const {
  std::ofstream(path(name)) << bytes;
  return path(name);
}

std::string ScratchFolder::contents(std::string_view name) const {
  std::string bytes(std::filesystem::file_size(path(name)), '\0');
  std::ifstream(path(name)).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::vector<std::string> ScratchFolder::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

}  // namespace tileyard
