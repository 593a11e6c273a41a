// What a cluster directory says about whether a dead daemon will be started again.
#pragma once

#include <cstdint>
#include <string>

namespace tileyard {

// It is there while a launcher means to restart the daemon, and that launcher holds a flock on the directory.
// Its lines are "version 1", the launcher's host and its process id.
inline constexpr const char* kSupervisorFile = "supervisor";

enum class Supervision : std::uint8_t {
  // The cluster was stopped, keeps no journal, or has lost its launcher.
  none,
  // The directory is only a copy of the address and the credentials, or there is none.
  unknown,
  // By a launcher on another host, which may have gone with it.
  remote,
  local
};

Supervision supervision_of(const std::string& directory);

std::string this_host();

}  // namespace tileyard
