// Moves idle arrays to disk when memory is short, and back when they are used. Spilling an array is saving
// it, unless its origin is a file already, and then dropping it.
#pragma once

#include <set>

#include "daemon/state/disk_request.h"

namespace tileyard {

// Owned by the strand.
class Spill {
 public:
  Spill(Strand& strand, Resources& resources) : resources_(resources), waker_(strand, [this] { look(); }) {}

  // The epoch is over.
  void interrupt();
  bool evicting() const { return static_cast<bool>(eviction_); }
  Signal& evicted() { return evicted_; }
  // Whether an array that nothing uses is in memory, and can be spilled.
  bool can_make_room() const;
  // False while a checkpoint saves such an array. `wake` then follows a change.
  bool all_idle_can_go(const Wake& wake) const;

 private:
  friend class Residence;

  struct Eviction {
    StorageList storages;
    std::optional<ArraySave> save;
  };
  struct Load {
    StorageList storages;
    Handle work;
    std::optional<DiskRequest> request;
  };

  absl::Status obstacle() const;
  void evict(BytesByAgent lack, const StorageList& spared);
  // Reads them from the files of `origin`, or with none gives them zeros.
  void load(StorageList storages, const Origin* origin);
  void look();
  void end_eviction();

  Resources& resources_;
  std::unique_ptr<Eviction> eviction_;
  std::list<Load> loads_;  // at most one for each storage
  absl::Status error_;     // of a recent eviction
  Handle retry_;
  Signal evicted_;
  Waker waker_;
};

// The stored arrays that one job or transfer needs in memory. Once it has moved in, they stay there until it
// is destroyed. Owned by the strand.
class Residence : public Tenancy {
 public:
  // None of them needs a rebuild, except those in `blank`, whose contents do not matter.
  Residence(Resources& resources, StorageList storages, std::set<std::uint64_t> blank = {})
      : resources_(resources), storages_(std::move(storages)), blank_(std::move(blank)) {}
  Residence(const Residence&) = delete;
  Residence& operator=(const Residence&) = delete;
  ~Residence() override;

  const StorageList& storages() const { return storages_; }
  // Whether one is being loaded. `wake` then follows a change.
  bool loading(const Wake& wake) const;
  // After moving in: whether all have loaded.
  absl::StatusOr<bool> settled(const Wake& wake) const;

  BytesByAgent present() const override { return bytes(true); }
  BytesByAgent absent() const override { return bytes(false); }
  void move_in() override;
  absl::Status obstacle() const override;
  void make_room(const BytesByAgent& lack) override;

 private:
  BytesByAgent bytes(bool in_memory) const;

  Resources& resources_;
  StorageList storages_;
  std::set<std::uint64_t> blank_;
  bool moved_in_ = false;
};

}  // namespace tileyard
