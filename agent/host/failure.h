// Why a job failed on this agent.
#pragma once

#include <tileyard/error.h>

#include <string>

#include "agent/memory/pinned_tile.h"
#include "core/causes.h"

namespace tileyard {

// Reasons that only the agent can give. Like the SDK's, they have the numbers of tileyard.v1.Error.Reason.
inline constexpr Reason kDiverged{12};
inline constexpr Reason kPermissionDenied{14};
inline constexpr Reason kDataLost{15};
// These two stop at the daemon, as JobFailure.snapshot.
inline constexpr Reason kStaleSnapshot{101};
inline constexpr Reason kDamagedSnapshot{102};

struct Failure {
  Reason reason = Reason::failed;
  std::string message;
  std::int64_t index = 0;
  std::string task;
  std::int32_t line = 0;
};

}  // namespace tileyard
