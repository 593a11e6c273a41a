// A file of tiles: a header, the tiles' elements, and an index. docs/internals/formats.md gives the format.
#pragma once

#include <map>

#include "agent/checkpoint/shared_reads.h"
#include "agent/checkpoint/tile_index.pb.h"
#include "agent/memory/pinned_tile.h"

namespace tileyard {

// Where a tile's elements lie.
struct TilePlace {
  std::uint32_t file = 0;  // as in IndexedArray
  Index offset = 0;
  std::uint32_t checksum = 0;
  Index length = 0;
};

// Whether `agent` is the one to write tile (i, j).
bool saves(const Layout& layout, AgentId agent, Index i, Index j);
tile_file::IndexedArray& add_array(tile_file::TileIndex& index, std::uint64_t key, const Layout& layout);
void add_tile(tile_file::IndexedArray& array, std::uint32_t tile, std::uint64_t version,
              const TilePlace& place);

// For one thread at a time. Throws Error(kDiskFailed). A file that is not finished is removed.
class TileFileWriter {
 public:
  // Makes the new file PREFIX-AGENT.tiles.
  TileFileWriter(const std::string& prefix, AgentId agent);
  TileFileWriter(const TileFileWriter&) = delete;
  TileFileWriter& operator=(const TileFileWriter&) = delete;
  ~TileFileWriter();

  // It also passes on the errors of the tile store.
  TilePlace add(TileSet& tiles, Index i, Index j);
  // Adds the index, and waits until the file is on disk.
  void finish(const tile_file::TileIndex& index);

  const std::string& path() const { return path_; }
  Index bytes() const { return end_; }

 private:
  TilePlace add(std::span<const std::byte> bytes);
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  Descriptor file_;
  std::vector<std::byte> pending_;
  Index end_;
  bool finished_ = false;
};

// What agent 0 recorded in the latest of a job's snapshots. It opens that agent's files itself, and waits for
// no peer. Throws Error(kDataLost).
tile_file::FlowRecord read_flow_record(const std::vector<std::string>& paths);

// The files that all agents wrote for one request. For one thread at a time. Throws Error(kDataLost).
class TileFileSet {
 public:
  struct Part {
    std::string path;
    tile_file::TileIndex index;
  };

  // Reads and checks the indexes. Of a job's files, those of the latest snapshot make the set.
  TileFileSet(SharedReads& reads, std::int64_t use, const std::vector<std::string>& paths);

  // By the agent that wrote them.
  const std::vector<Part>& parts() const { return parts_; }

  // Reads those of the array's saved tiles that this agent holds, and that `wanted` is true of. Returns how
  // many were saved, or nothing if the set does not have the array. It also passes on the errors of the tile
  // store.
  using Wanted = std::function<bool(Index i, Index j, std::uint64_t version)>;
  std::optional<Index> read(std::uint64_t key, TileSet& tiles, const Wanted& wanted);

 private:
  static std::string path_of(const Part& part, std::uint32_t number);

  std::vector<Part> parts_;
  std::multimap<std::uint64_t, std::pair<const Part*, const tile_file::IndexedArray*>> arrays_;
  SharedReads::Reader reader_;
};

}  // namespace tileyard
