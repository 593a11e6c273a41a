#pragma once

#include <set>

#include "daemon/memory/admission.h"
#include "daemon/memory/spiller.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// The stored arrays that one job or transfer needs in memory. Once brought there, they stay until it
// is destroyed. Owned by the strand.
class ArraysInUse : public ClaimedArrays {
 public:
  // None of them needs a rebuild, except those in `blank`, whose contents do not matter.
  ArraysInUse(StorageTable& table, Spiller& spiller, StorageList storages, std::set<std::uint64_t> blank = {})
      : table_(table), spiller_(spiller), storages_(std::move(storages)), blank_(std::move(blank)) {}
  ArraysInUse(const ArraysInUse&) = delete;
  ArraysInUse& operator=(const ArraysInUse&) = delete;
  ~ArraysInUse() override;

  const StorageList& storages() const { return storages_; }
  // Whether one is being loaded. `wake` then follows a change.
  bool loading(const Wake& wake) const;
  // After `bring_into_memory`: whether all have loaded.
  absl::StatusOr<bool> settled(const Wake& wake) const;

  BytesByAgent present() const override { return bytes(true); }
  BytesByAgent absent() const override { return bytes(false); }
  void bring_into_memory() override;
  absl::Status obstacle() const override;
  void make_room(const BytesByAgent& lack) override;

 private:
  BytesByAgent bytes(bool in_memory) const;

  StorageTable& table_;
  Spiller& spiller_;
  StorageList storages_;
  std::set<std::uint64_t> blank_;
  bool in_memory_ = false;
};

}  // namespace tileyard
