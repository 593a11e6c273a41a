// Pages go with their agent. So a named array that is paged out, and that no origin could give back, is
// saved.
#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/memory/array_save.h"
#include "daemon/settings/warnings.h"

namespace tileyard {

// Runs one save at a time. Owned by the strand.
class Safekeeping {
 public:
  struct Uses {
    Strand& strand;
    Warnings& warnings;
    const JournalWriter& journal;
    ClusterFiles& cluster_files;
    StorageTable& storages;
    const ArraySaver& saver;
    const NamedArrays& arrays;
  };

  explicit Safekeeping(const Uses& uses) : uses_(uses), waker_(uses.strand, [this] { look(); }) { waker_(); }

  // The epoch is over.
  void interrupt() { save_ = nullptr; }

 private:
  void look();
  StorageList at_risk() const;

  const Uses uses_;
  std::unique_ptr<ArraySave> save_;
  Handle rest_;  // after a failure
  Handle next_look_;
  Waker waker_;
};

}  // namespace tileyard
