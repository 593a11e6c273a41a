// The memory and the disk behind a simulated agent's tile store. They hold nothing, and only take time.
#pragma once

#include "agent/simulation/agenda.h"
#include "core/store/tile_store.h"

namespace tileyard {

// One thread. The disk serves one tile after another.
class SimulatedDisk final : private StorePort, private Alarm {
 public:
  // `rate` is in bytes a second. `moved` follows each tile.
  SimulatedDisk(Agenda& agenda, AgentId self, Index memory, double rate, std::function<void()> moved)
      : agenda_(agenda), rate_(rate), moved_(std::move(moved)), store_(*this, self, memory, kEndless) {}

  static constexpr Index kEndless = Index{1} << 61;

  TileStore& store() { return store_; }
  const TileStore& store() const { return store_; }

 private:
  std::byte* allocate(Index /*bytes*/, Index /*coming*/) override { return &every_tile_; }
  void free(std::byte* /*data*/, Index /*bytes*/) override {}
  void clear(std::byte* /*data*/, Index /*bytes*/) override {}
  void read(StoredTile& tile) override { write(tile); }
  void write(StoredTile& tile) override {
    free_at_ = std::max(free_at_, agenda_.now()) + static_cast<double>(tile.bytes) / rate_;
    moving_.push_back(&tile);
    agenda_.set(free_at_, *this);
  }
  void ring() override {
    StoredTile& tile = *moving_.front();
    moving_.pop_front();
    store_.moved(tile, nullptr);
    moved_();
  }

  Agenda& agenda_;
  const double rate_;
  const std::function<void()> moved_;
  double free_at_ = 0;
  std::list<StoredTile*> moving_;
  std::byte every_tile_{};
  TileStore store_;
};

}  // namespace tileyard
