#include "agent/checkpoint/tile_file.h"

#include <absl/cleanup/cleanup.h>
#include <absl/crc/crc32c.h>
#include <fcntl.h>

#include <array>
#include <climits>
#include <filesystem>

#include "agent/host/failure.h"

namespace tileyard {
namespace {

constexpr std::array<char, 8> kMagic = {'T', 'Y', 'T', 'I', 'L', 'E', 'S', '\n'};
constexpr std::uint32_t kFormatVersion = 1;
constexpr Index kFirstTileOffset = 4096;
// Written while the checksums have left it in cache, and up to a multiple of it in the file, for Lustre's
// stripes.
constexpr Index kBytesAtOnce = Index{4} << 20;

// Little-endian. It is written last, so a torn file has none.
struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t index_checksum;
  Index index_offset;
  Index index_bytes;
};

std::uint32_t checksum_of(std::span<const std::byte> bytes) {
  return static_cast<std::uint32_t>(
      absl::ComputeCrc32c({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

Error damaged(const std::string& path, const char* how) {
  return {kDataLost, concat("the checkpoint file ", behind_link(path).string(), " is damaged: ", how)};
}

// A file's index, in the steps in which it is read.
struct RawIndex {
  // Makes room for the bytes.
  std::span<std::byte> check_header(const std::string& path) {
    if (header.magic != kMagic) throw damaged(path, "it has no header");
    if (header.version != kFormatVersion) {
      throw Error(kDataLost, concat("the checkpoint file ", path, " has format version ", header.version,
                                    ", and this release reads version ", kFormatVersion,
                                    ": use the release that wrote it"));
    }
    if (header.index_offset < kFirstTileOffset || header.index_offset > file_bytes ||
        header.index_bytes != file_bytes - header.index_offset || header.index_bytes > INT_MAX)
      throw damaged(path, "it does not have the length that its header states");
    bytes.resize(header.index_bytes);
    return bytes;
  }

  tile_file::TileIndex parse(const std::string& path) const {
    tile_file::TileIndex index;
    if (checksum_of(bytes) != header.index_checksum ||
        !index.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      throw damaged(path, "its index fails its checksum");
    return index;
  }

  Header header{};
  Index file_bytes = 0;
  std::vector<std::byte> bytes;
};

bool fits(const tile_file::IndexedArray& array, const Layout& layout) {
  const ty_array& a = layout.info();
  const int count = array.tile_size();
  return array.rows() == a.rows && array.cols() == a.cols && array.tile_height() == a.tile_height &&
         array.tile_width() == a.tile_width && array.type() == a.type && array.version_size() == count &&
         array.file_size() == count && array.offset_size() == count && array.checksum_size() == count &&
         array.length_size() == (layout.packed() ? count : 0) &&
         std::ranges::all_of(array.tile(), [&](Index tile) {
           return tile < a.tile_rows * a.tile_cols && layout.stores(tile % a.tile_rows, tile / a.tile_rows);
         });
}

}  // namespace

bool saves(const Layout& layout, AgentId agent, Index i, Index j) {
  return (layout.replicated() ? AgentId{0} : layout.owner(i, j)) == agent;
}

tile_file::IndexedArray& add_array(tile_file::TileIndex& index, std::uint64_t key, const Layout& layout) {
  tile_file::IndexedArray& array = *index.add_arrays();
  array.set_key(key);
  array.set_rows(layout.rows());
  array.set_cols(layout.cols());
  array.set_tile_height(layout.info().tile_height);
  array.set_tile_width(layout.info().tile_width);
  array.set_type(layout.info().type);
  return array;
}

void add_tile(tile_file::IndexedArray& array, std::uint32_t tile, std::uint64_t version,
              const TilePlace& place) {
  array.add_tile(tile);
  array.add_version(version);
  array.add_file(place.file);
  array.add_offset(place.offset);
  array.add_checksum(place.checksum);
  if (array.type() == TY_PACKED) array.add_length(place.length);
}

TileFileWriter::TileFileWriter(const std::string& prefix, AgentId agent)
    : path_(concat(prefix, "-", index_of(agent), ".tiles")),
      file_(path_, O_WRONLY | O_CREAT | O_EXCL),
      end_(kFirstTileOffset) {
  if (!file_) fail();
}

TileFileWriter::~TileFileWriter() {
  if (!finished_) unlink(path_.c_str());
}

TilePlace TileFileWriter::add(TileSet& tiles, Index i, Index j) {
  return add(PinnedTile(tiles, i, j, PinnedTile::Use::read).elements());
}

TilePlace TileFileWriter::add(std::span<const std::byte> bytes) {
  const TilePlace place{0, end_, checksum_of(bytes), std::ssize(bytes)};
  while (!bytes.empty()) {
    const Index count = std::min(std::ssize(bytes), kBytesAtOnce - end_ % kBytesAtOnce);
    pending_.insert(pending_.end(), bytes.begin(), bytes.begin() + count);
    bytes = bytes.subspan(count);
    end_ += count;
    if (end_ % kBytesAtOnce == 0) flush();
  }
  return place;
}

void TileFileWriter::flush() {
  const Index begin = end_ - std::ssize(pending_);
  for (Index done = 0; done < std::ssize(pending_);) {
    const ssize_t count = pwrite(file_.number(), &pending_[done], pending_.size() - done, begin + done);
    if (count == 0 || (count < 0 && errno != EINTR)) fail();
    done += std::max<ssize_t>(count, 0);
  }
  // The disk works while the next tiles are copied.
  sync_file_range(file_.number(), begin, end_ - begin, SYNC_FILE_RANGE_WRITE);
  pending_.clear();
}

void TileFileWriter::finish(const tile_file::TileIndex& index) {
  std::string bytes;
  errno = EFBIG;
  if (!index.SerializeToString(&bytes)) fail();
  const TilePlace place = add(std::as_bytes(std::span(bytes)));
  flush();
  const Header header{kMagic, kFormatVersion, place.checksum, place.offset, std::ssize(bytes)};
  if (pwrite(file_.number(), &header, sizeof header, 0) != sizeof header || !file_.sync_and_close() ||
      !sync_folder(std::filesystem::path(path_).parent_path()))
    fail();
  finished_ = true;
}

void TileFileWriter::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(kDiskFailed, concat("cannot write ", path_, ": ", cause));
}

tile_file::FlowRecord read_flow_record(const std::vector<std::string>& paths) {
  std::optional<tile_file::FlowRecord> latest;
  for (const std::string& path : paths) {
    if (writer_of(path) != 0) continue;
    const OpenFile file = open_tile_file(path);
    RawIndex raw{.file_bytes = lseek(file.descriptor(), 0, SEEK_END)};
    read_tile_file(file, 0, std::as_writable_bytes(std::span(&raw.header, 1)));
    const std::span<std::byte> bytes = raw.check_header(path);
    read_tile_file(file, raw.header.index_offset, bytes);
    const tile_file::TileIndex index = raw.parse(path);
    if (!latest || index.flow().serial() > latest->serial()) latest = index.flow();
  }
  if (!latest) throw Error(kDataLost, "the checkpoint has no file of agent 0");
  return *latest;
}

TileFileSet::TileFileSet(SharedReads& reads, std::int64_t use, const std::vector<std::string>& paths)
    : reader_(reads, use) {
  std::vector<RawIndex> raws(paths.size());
  const absl::Cleanup drop_late_answers = [this] { reader_.abandon(); };
  for (std::size_t k = 0; k < paths.size(); ++k) {
    reader_.read_size(paths[k], raws[k].file_bytes);
    reader_.read(paths[k], 0, std::as_writable_bytes(std::span(&raws[k].header, 1)));
  }
  reader_.finish();
  for (std::size_t k = 0; k < paths.size(); ++k) {
    const std::span<std::byte> bytes = raws[k].check_header(paths[k]);
    reader_.read(paths[k], raws[k].header.index_offset, bytes);
  }
  reader_.finish();
  for (std::size_t k = 0; k < paths.size(); ++k) {
    const std::string& path = paths[k];
    tile_file::TileIndex index = raws[k].parse(path);
    const auto latest = parts_.empty() ? 0 : parts_.front().index.flow().serial();
    if (index.flow().serial() > latest) parts_.clear();
    if (index.flow().serial() >= latest) parts_.push_back({path, std::move(index)});
  }
  if (parts_.empty()) throw Error(kDataLost, "the checkpoint has no files");
  std::ranges::sort(parts_, {}, [](const Part& part) { return part.index.agent(); });
  for (std::int32_t agent = 0; const Part& part : parts_) {
    if (part.index.agent() != agent++ || part.index.agents() != std::ssize(parts_))
      throw damaged(part.path, "it is not of one set with the checkpoint's other files");
    for (const tile_file::IndexedArray& array : part.index.arrays())
      arrays_.emplace(array.key(), std::pair(&part, &array));
  }
}

std::optional<Index> TileFileSet::read(std::uint64_t key, TileSet& tiles, const Wanted& wanted) {
  const Layout& layout = tiles.layout();
  const absl::Cleanup drop_late_answers = [this] { reader_.abandon(); };
  std::vector<std::pair<const Part*, const tile_file::IndexedArray*>> holders;
  for (auto [entry, end] = arrays_.equal_range(key); entry != end; ++entry) holders.push_back(entry->second);
  if (holders.empty()) return std::nullopt;
  // Each agent starts at another file, so that all files are read at once.
  std::ranges::rotate(holders, holders.begin() + index_of(reader_.self()) % std::ssize(holders));
  Index count = 0;
  for (const auto& [part, array] : holders) {
    if (!fits(*array, layout)) throw damaged(part->path, "it holds an array of another shape");
    count += array->tile_size();
    for (int k = 0; k < array->tile_size(); ++k) {
      const Index i = array->tile(k) % layout.tile_rows(), j = array->tile(k) / layout.tile_rows();
      if (!tiles.holds(i, j) || !wanted(i, j, array->version(k))) continue;
      const std::string path = path_of(*part, array->file(k));
      const auto tile = std::make_shared<PinnedTile>(tiles, i, j, PinnedTile::Use::overwrite);
      if (layout.packed()) {
        if (array->length(k) <= 0 || array->length(k) > layout.longest_packed(i, j))
          throw damaged(path, "a tile has a length that it cannot have");
        tile->resize(array->length(k));
      }
      reader_.read(path, array->offset(k), tile->elements(), [path, tile, checksum = array->checksum(k)] {
        if (checksum_of(tile->elements()) != checksum) throw damaged(path, "a tile fails its checksum");
      });
    }
  }
  reader_.finish();
  return count;
}

std::string TileFileSet::path_of(const Part& part, std::uint32_t number) {
  if (std::cmp_greater(number, part.index.earlier_files_size()))
    throw damaged(part.path, "its index names no such file");
  if (number == 0) return part.path;
  return std::filesystem::path(part.path).replace_filename(
      part.index.earlier_files(static_cast<int>(number - 1)));
}

}  // namespace tileyard
