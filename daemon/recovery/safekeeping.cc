#include "daemon/recovery/safekeeping.h"

#include <absl/strings/str_cat.h>

namespace tileyard {
namespace {

constexpr Seconds kRestAfterFailedSave{60};
// An array may come to be at risk long after it was paged out: when it gets its name, or its origin is lost.
constexpr Seconds kBetweenLooks{1};

}  // namespace

void Safekeeping::look() {
  uses_.storages.paged().wait(waker_.wake());
  if (save_ && save_->done()) {
    const absl::Status status = save_->status();
    if (status.ok()) {
      save_->commit();
    } else {
      uses_.cluster_files.sweep_soon();
      rest_ = uses_.strand.after(kRestAfterFailedSave, [this] {
        rest_ = {};
        waker_();
      });
    }
    uses_.warnings.set(
        "paged",
        status.ok() ? "" : absl::StrCat("arrays that are paged out could not be saved: ", status.message()));
    save_ = nullptr;
  }
  const bool any =
      std::ranges::any_of(uses_.storages.all(), [](const auto& s) { return !s->paged_out_on.empty(); });
  next_look_ = any ? uses_.strand.after(kBetweenLooks, [this] { waker_(); }) : Handle();
  const bool scratch = !uses_.journal.enabled();
  if (save_ || rest_ || !uses_.cluster_files.has_folder(scratch)) return;
  if (const StorageList list = at_risk(); !list.empty())
    save_ = uses_.saver.save(list, scratch, waker_.wake());
}

StorageList Safekeeping::at_risk() const {
  StorageList list;
  for (const auto& [name, version] : uses_.arrays.entries()) {
    if (!version->contents || !version->description.lease().empty()) continue;
    for (const auto& storage : version->contents->storages) {
      if (storage->can_be_saved() && storage->origin->lost() && !storage->paged_out_on.empty() &&
          std::ranges::count(list, storage) == 0)
        list.push_back(storage);
    }
  }
  return list;
}

}  // namespace tileyard
