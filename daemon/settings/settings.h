#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/strand/strand.h"

namespace tileyard {

class Journal;
class Spool;
class TileFolder;

// Where a cluster may write. Any may be null; the others outlive the cluster.
struct Disks {
  Journal* journal = nullptr;
  Spool* spool = nullptr;
  TileFolder* checkpoints = nullptr;
  TileFolder* scratch = nullptr;
};

// What a cluster is started with.
struct Settings {
  enum class Start : std::uint8_t {
    fresh,
    reopen,   // from a journal, on new agents: its arrays stay on disk, and its jobs are paused
    resume,   // from a journal, on new agents, going on with its jobs
    restart,  // from a journal, with the agents that have outlived the last daemon
  };

  std::int32_t agents = 1;
  std::string provider;  // the fastest if empty
  std::vector<std::string> data_roots;
  Seconds patience{10};
  Seconds startup_timeout{60};
  std::optional<Seconds> idle_timeout;
  std::string id;  // the journal's, or else a random one, if empty
  Start start = Start::fresh;
  Seconds checkpoint_every{600};  // 0 for never
  std::int64_t spool_budget = std::int64_t{4} << 30;
  // The folders of those disks, unless they are in the cluster directory.
  std::string scratch;
  std::string checkpoints;
  std::optional<std::int64_t> room_for_checkpoints;  // at the start, with what they take already
  Disks disks;
  std::vector<std::string> warnings;  // about those
  // Takes a line for the operator. Called within a turn, so it must not block.
  std::function<void(const std::string&)> log = [](const std::string&) {};
};

}  // namespace tileyard
