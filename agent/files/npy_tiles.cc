#include "agent/files/npy_tiles.h"

#include <cstring>
#include <vector>

#include "agent/files/file_checksums.h"
#include "core/layout/rectangle.h"

namespace tileyard {
namespace {

// Lines are transposed in groups that stay in the second-level cache.
constexpr Index kGroupBytes = Index{128} << 10;
constexpr Index kCachedBytes = Index{256} << 10;
constexpr Index kFewestBytesToMap = Index{1} << 20;

Error shortened(const OpenFile& file) {
  return invalid_input(file.name(), " became shorter, or unreadable, while it was being read");
}

// A file is a sequence of lines: columns in Fortran order, and rows otherwise. A tile has a run of some of
// them.
struct Runs {
  Index offset;  // of the first run, in bytes
  Index bytes;   // of each
  Index stride;  // from one to the next
};

void read_runs(const Runs& runs, Index count, std::byte* memory, const OpenFile& file) {
  FileChecksums::Adder adder(file.checksums);
  const bool adjacent = runs.bytes == runs.stride;
  const Index bytes = adjacent ? runs.bytes * count : runs.bytes;
  for (Index run = 0; run < (adjacent ? 1 : count); ++run) {
    for (Index done = 0; done < bytes;) {
      std::byte* const into = memory + run * bytes + done;
      const Index offset = runs.offset + run * runs.stride + done;
      const ssize_t moved = pread(file.descriptor(), into, std::min(bytes - done, kCachedBytes), offset);
      if (moved == 0) throw shortened(file);
      if (moved < 0 && errno != EINTR) throw file.error("read");
      if (moved > 0) adder.add(offset, std::span(into, moved));
      done += std::max<ssize_t>(moved, 0);
    }
  }
}

// Each group of rows is summed while its transposition has it in the cache. That is fastest for multiples
// of 8.
void read_mapped_rows(const NpySource& source, const Runs& runs, Tile<void> tile) {
  constexpr Index kLeastGroupBytes = Index{32} << 10;
  FileChecksums::Adder adder(source.file.checksums);
  const Index size = size_of(tile.type());
  const Index group = (kLeastGroupBytes / runs.bytes / 8 + 1) * 8;
  for (Index row = 0; row < tile.rows(); row += group) {
    const Index count = std::min(group, tile.rows() - row);
    const Index first = runs.offset + row * runs.stride;
    copy_elements(tile.type(), count, tile.cols(), &source.mapped->bytes()[first], {runs.stride / size, 1},
                  static_cast<std::byte*>(tile.data()) + row * size, {1, tile.rows()});
    for (Index offset = first; offset < first + count * runs.stride; offset += runs.stride)
      adder.add(offset, source.mapped->bytes().subspan(offset, runs.bytes));
  }
  if (source.mapped->damaged()) throw shortened(source.file);
}

void read_shuffled_columns(const NpySource& source, Tile<void> tile) {
  const NpyHeader& header = source.header;
  const Index bytes = tile.rows() * header.dtype.size;
  std::vector<std::byte> raw(bytes);
  for (Index j = 0; j < tile.cols(); ++j) {
    const Index first = tile.first_row() + header.place_of_column(tile.first_col() + j) * header.matrix.rows;
    read_runs({header.data_offset + first * header.dtype.size, bytes, bytes}, 1, raw.data(), source.file);
    header.dtype.convert(raw.data(), tile.rows(),
                         static_cast<std::byte*>(tile.data()) + j * tile.rows() * size_of(tile.type()));
  }
}

}  // namespace

NpySource::NpySource(OpenFile opened, const NpyHeader& parsed, bool vast)
    : file(std::move(opened)), header(parsed), vast(vast) {
  const Index bytes = header.matrix.rows * header.matrix.cols * header.dtype.size;
  if (file.checksums != nullptr) {
    file.checksums->data_begin = header.data_offset;
    file.checksums->data_end = header.data_offset + bytes;
  }
  if (!vast && !header.column_major && header.matrix.cols > 1 && header.dtype.is_plain_copy() &&
      bytes >= kFewestBytesToMap) {
    mapped = MappedFile::map(file, header.data_offset + bytes);
  }
}

namespace {

void read_elements(const NpySource& source, Tile<void> tile) {
  const auto& [file, header, vast, mapped] = source;
  if (header.shuffles_columns()) return read_shuffled_columns(source, tile);
  const bool by_column = header.column_major || header.matrix.cols == 1;
  const Index lines = by_column ? tile.cols() : tile.rows();
  const Index run = by_column ? tile.rows() : tile.cols();
  const Index line_length = by_column ? header.matrix.rows : header.matrix.cols;
  const Index first = by_column ? tile.first_row() + tile.first_col() * line_length
                                : tile.first_col() + tile.first_row() * line_length;
  Runs runs{header.data_offset + first * header.dtype.size, run * header.dtype.size,
            line_length * header.dtype.size};
  // The disk then has all the runs to work on at once.
  for (Index line = 0; vast && runs.bytes < runs.stride && line < lines; ++line)
    posix_fadvise(file.descriptor(), runs.offset + line * runs.stride, runs.bytes, POSIX_FADV_WILLNEED);
  auto* const data = static_cast<std::byte*>(tile.data());
  const bool plain = header.dtype.is_plain_copy();
  if ((by_column || lines == 1) && plain) return read_runs(runs, lines, data, file);
  if (mapped) return read_mapped_rows(source, runs, tile);

  const Index size = size_of(tile.type());
  const Index group = std::min(lines, std::max<Index>(kGroupBytes / runs.bytes, 8));
  std::vector<std::byte> raw(group * runs.bytes);
  std::vector<std::byte> converted(plain ? 0 : group * run * size);
  for (Index line = 0; line < lines; line += group, runs.offset += group * runs.stride) {
    const Index count = std::min(group, lines - line);
    read_runs(runs, count, raw.data(), file);
    if (!plain) header.dtype.convert(raw.data(), count * run, converted.data());
    const std::byte* from = plain ? raw.data() : converted.data();
    if (by_column)
      std::memcpy(data + line * run * size, from, count * run * size);
    else
      copy_elements(tile.type(), count, run, from, {run, 1}, data + line * size, {1, tile.rows()});
  }
}

// The structure `symmetric` is Hermitian, and would make another matrix of a complex symmetric one. That has
// elements that are not real and yet equal those across the diagonal, both but for rounding.
template <class T>
void refuse_complex_symmetry(const NpySource& source, Tile<T> tile) {
  constexpr Real<T> kTolerance = sizeof(Real<T>) == 4 ? 0x1p-16 : 0x1p-42;
  std::vector<T> elements(tile.size());
  ty_tile across = tile.raw();
  std::swap(across.rows, across.cols);
  std::swap(across.row, across.col);
  across.data = elements.data();
  read_elements(source, Tile<void>(across));
  const Tile<T> mirror(across);
  const auto size = [](T x) { return std::max(std::abs(x.real()), std::abs(x.imag())); };
  for (Index j = 0; j < tile.cols(); ++j) {
    for (Index i = std::max<Index>(across.row + j - across.col, 0); i < tile.rows(); ++i) {
      const Real<T> rounding = kTolerance * size(tile(i, j));
      if (!(std::abs(tile(i, j).imag()) > rounding && size(tile(i, j) - mirror(j, i)) <= rounding)) continue;
      const Index row = tile.first_row() + i + 1;
      const Index col = tile.first_col() + j + 1;
      throw invalid_input(
          source.file.name(), " is not Hermitian: the element at row ", row, ", column ", col,
          row == col ? " is not real" : " equals its mirror image, and not the conjugate of that",
          ". The structure symmetric means Hermitian for complex numbers, so store it as full");
    }
  }
}

}  // namespace

void read_npy_tile(const NpySource& source, Tile<void> tile) {
  read_elements(source, tile);
  if (tile.structure() != Structure::symmetric) return;
  if (tile.type() == ElementType::complex64) refuse_complex_symmetry(source, tile.as<std::complex<float>>());
  if (tile.type() == ElementType::complex128) refuse_complex_symmetry(source, tile.as<Complex>());
}

}  // namespace tileyard
