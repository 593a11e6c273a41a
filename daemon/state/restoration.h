// Gives the agents of a new epoch the arrays that the last one had, one step at a time. First come those that
// must be uploaded or computed again; then room for those that a job's snapshot will fill; then, as far as
// they fit, those that are on disk.
#pragma once

#include "daemon/journal/rebuild.h"
#include "daemon/state/restoration_step.h"

namespace tileyard {

// Owned by the strand.
class Restoration {
 public:
  // With `strict`, a damaged file of tiles is an error, and otherwise the loss of what depends on it.
  Restoration(Resources& resources, bool strict, Wake wake);

  // Goes as far as it can, and returns whether it is over: each storage then has its place, or an error that
  // says why it is lost. After an error of its own, the cluster cannot go on.
  absl::StatusOr<bool> advance();
  // Of the arrays that were in memory, and now stay on disk for lack of it.
  Index bytes_left_on_disk() const;

 private:
  struct Task {
    enum class Kind : std::uint8_t { drop, load, repeat, allocate, load_if_room };

    Kind kind;
    Origin* origin;
    std::vector<std::uint64_t> storages;
  };
  struct Held {
    std::int64_t origin;
    Handle charge;
  };

  void plan();
  void add_loads(Task::Kind kind, const std::vector<StorageVersion>& arrays);
  std::unique_ptr<RestorationStep> begin(const Task& task);
  void succeed(const Task& task, const RestorationStep::Layouts& made);
  absl::Status fail(const Task& task, const RestorationStep::Layouts& made, const absl::Status& error);
  void drop(std::uint64_t storage);
  void place_all();

  Resources& resources_;
  bool strict_;
  Wake wake_;
  StorageList targets_;
  std::set<std::uint64_t> blank_;  // those of them whose contents do not matter
  std::set<std::uint64_t> too_large_;
  bool frugal_ = false;  // memory has run out once
  std::map<std::uint64_t, std::string> losses_;
  std::deque<Task> tasks_;
  std::unique_ptr<RestorationStep> step_;  // of the first task
  std::map<std::uint64_t, Held> held_;
  RestorationStep::Layouts layouts_;  // of what is held
};

}  // namespace tileyard
