#pragma once

#include <absl/status/status.h>
#include <tileyard/v1/cluster.pb.h>

namespace tileyard {

// Whether the cluster can work, and if not, why. Owned by the strand.
class Readiness {
 public:
  v1::Cluster::State state() const {
    if (!error_.ok()) return stopping_ ? v1::Cluster::STOPPING : v1::Cluster::FAILED;
    if (starting_) return v1::Cluster::STARTING;
    return open_ ? v1::Cluster::READY : v1::Cluster::RECOVERING;
  }
  bool ready() const { return error_.ok() && open_; }
  // No epoch has formed yet, so any loss fails the cluster.
  bool starting() const { return starting_; }
  const absl::Status& error() const { return error_; }
  std::int64_t epochs_ended() const { return epochs_ended_; }
  // How many epochs have ended since the cluster was last open.
  int ended_in_a_row() const { return ended_in_a_row_; }

  void note_started() { starting_ = false; }
  void open() {
    open_ = true;
    ended_in_a_row_ = 0;
  }
  void end_epoch() {
    open_ = false;
    ++epochs_ended_;
    ++ended_in_a_row_;
  }
  void fail(const absl::Status& error) { error_ = error; }
  // A cluster that has failed can still be stopped.
  void stop(const absl::Status& reason) {
    error_ = reason;
    stopping_ = true;
  }

 private:
  bool starting_ = true;
  bool open_ = false;
  bool stopping_ = false;
  absl::Status error_;
  std::int64_t epochs_ended_ = 0;
  int ended_in_a_row_ = 0;
};

}  // namespace tileyard
