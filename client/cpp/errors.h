// The cluster's errors, carried inside absl::Status.
#pragma once

#include <absl/status/status.h>
#include <tileyard/v1/error.pb.h>

namespace tileyard {

// A status with this code and the error's message, from which error_of recovers all of `error`.
absl::Status status_with(absl::StatusCode code, const v1::Error& error);

// The error inside a failed status, or else the one nearest to its code.
v1::Error error_of(const absl::Status& status);

}  // namespace tileyard
