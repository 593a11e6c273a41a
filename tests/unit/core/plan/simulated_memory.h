// One agent's tile store, on the heap and on a disk whose transfers end when the test says so.
#pragma once

#include <cstring>
#include <map>

#include "core/store/tile_store.h"

namespace tileyard::simulation {

class SimulatedMemory final : private StorePort {
 public:
  using Later = std::function<void(std::function<void()>)>;

  SimulatedMemory(AgentId self, Index budget, Index disk_budget, Later later)
      : store(*this, self, budget, disk_budget), later_(std::move(later)) {}

  // The first bytes of a tile, wherever it is.
  std::uint64_t peek(const StoredTile& tile) const {
    std::uint64_t value = 0;
    if (tile.in_memory() || tile.on_disk())
      std::memcpy(&value, tile.in_memory() ? tile.data : pages_.at(tile.page).data(), sizeof value);
    return value;
  }
  Index blocks() const { return std::ssize(blocks_); }

  TileStore store;
  Index peak = 0;
  std::optional<StoreFault> write_fault, read_fault;

 private:
  static constexpr std::byte kRubbish{0xdb};

  std::byte* allocate(Index bytes, Index /*coming*/) override {
    peak = std::max(peak, used_ += bytes);
    std::vector<std::byte> block(bytes, kRubbish);
    std::byte* data = block.data();
    blocks_[data] = std::move(block);
    return data;
  }
  void free(std::byte* data, Index bytes) override {
    used_ -= bytes;
    std::fill_n(data, bytes, kRubbish);
    blocks_.erase(data);
  }
  void clear(std::byte* data, Index bytes) override { std::memset(data, 0, bytes); }
  void read(StoredTile& tile) override {
    later_([this, &tile] {
      std::ranges::copy(pages_.at(tile.page), tile.data);
      later_([this, &tile] { store.moved(tile, read_fault ? &*read_fault : nullptr); });
    });
  }
  void write(StoredTile& tile) override {
    later_([this, &tile] {
      pages_[tile.page].assign(tile.data, tile.data + tile.bytes);
      later_([this, &tile] { store.moved(tile, write_fault ? &*write_fault : nullptr); });
    });
  }

  const Later later_;
  Index used_ = 0;
  std::map<std::byte*, std::vector<std::byte>> blocks_;
  std::map<Index, std::vector<std::byte>> pages_;
};

}  // namespace tileyard::simulation
