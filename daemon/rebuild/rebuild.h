// Gets some arrays back from their origins, one origin at a time: it repeats the jobs that they come from,
// oldest first, and reads or uploads what those need just before its first use. What lies on the way is held
// in temporaries, so other work can go on beside it, and idle ones are paged out like any array.
#pragma once

#include "daemon/durability/origins.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuild_action.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Destroy it only when it is over, or with its epoch. Owned by the strand.
class Rebuild {
 public:
  enum class Purpose : std::uint8_t {
    use,       // somebody waits for all the targets
    recovery,  // those that only have to be read or uploaded stay away unless there is room
    resume,    // the same, and a file of the cluster's own that cannot be read is an error
  };

  // None of `targets` is in memory.
  Rebuild(Warnings& warnings, Origins& origins, const Membership& membership, StorageTable& storages,
          const RebuildActions& actions, const StorageList& targets, Purpose purpose, Wake wake);
  Rebuild(const Rebuild&) = delete;
  Rebuild& operator=(const Rebuild&) = delete;
  ~Rebuild();

  // Goes as far as it can, and returns whether it is over. A target that could not be had then has its error.
  absl::StatusOr<bool> advance();

 private:
  // What one storage held after one upload or job. Jobs write in place, so a storage has many in turn.
  using Key = std::pair<std::int64_t, std::uint64_t>;  // the origin's number, and the storage
  struct Version {
    std::shared_ptr<Origin> origin;
    std::shared_ptr<Storage> target;  // if it is one
    std::shared_ptr<Storage> holder;  // from when it is made until its last reader is over
    std::int64_t last_reader = 0;
    absl::Status error;
  };
  // An origin to get arrays from.
  struct Item {
    std::shared_ptr<Origin> origin;
    std::vector<Key> inputs;
    bool optional = false;
  };

  void plan(const StorageList& targets);
  std::vector<Version*> versions_of(const Origin& origin);
  // Null if there is nothing to do.
  absl::StatusOr<std::unique_ptr<RebuildAction>> begin(const Item& item);
  absl::StatusOr<std::unique_ptr<RebuildAction>> begin_job(const Item& item);
  void succeed(const Item& item, const RebuildAction::Arrays& made);
  absl::Status fail(const Item& item, const absl::Status& error);
  void warn_of_other_bits(const stored::Recipe& recipe);

  Warnings& warnings_;
  Origins& origins_;
  const Membership& membership_;
  StorageTable& storages_;
  const RebuildActions& actions_;
  const Purpose purpose_;
  const Wake wake_;
  std::map<Key, Version> versions_;
  std::deque<Item> items_;
  std::unique_ptr<RebuildAction> action_;  // of the first item
};

}  // namespace tileyard
