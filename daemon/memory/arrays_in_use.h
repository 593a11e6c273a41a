#pragma once

#include <set>

#include "daemon/memory/loader.h"

namespace tileyard {

// The stored arrays that one job or transfer needs on the agents. Once taken, they stay until it is
// destroyed. Owned by the strand.
class ArraysInUse : public ClaimedArrays {
 public:
  // None of them needs a rebuild, except those in `blank`, whose contents do not matter.
  ArraysInUse(StorageTable& table, Loader& loader, StorageList storages, std::set<std::uint64_t> blank = {})
      : table_(table), loader_(loader), storages_(std::move(storages)), blank_(std::move(blank)) {}
  ArraysInUse(const ArraysInUse&) = delete;
  ArraysInUse& operator=(const ArraysInUse&) = delete;
  ~ArraysInUse() override;

  const StorageList& storages() const { return storages_; }
  BytesByAgent bytes() const;
  // Before `take`: they are to be wholly in memory.
  void hold() { held_ = true; }

  Demand demand() const override;
  void take() override;

  // Whether one is being loaded. `wake` then follows a change.
  bool loading(const Wake& wake) const;
  // After `take`: whether all have loaded.
  absl::StatusOr<bool> settled(const Wake& wake) const;
  // Whether one has turned out to be damaged since it was checked, and must be rebuilt first.
  bool outdated() const { return outdated_; }

 private:
  StorageTable& table_;
  Loader& loader_;
  StorageList storages_;
  std::set<std::uint64_t> blank_;
  bool held_ = false;
  bool taken_ = false;
  bool outdated_ = false;
};

}  // namespace tileyard
