// What agents must have in common to form one cluster.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/internal/link.pb.h>

#include "core/workflow/program.h"

namespace tileyard {

// Whether the agent is of the daemon's release.
absl::Status check_release(const internal::Register& agent);
// Whether the two would compute the same bits: the same plugins, functions and BLAS kernels.
absl::Status check_agreement(const internal::Register& first, const internal::Register& other);
absl::StatusOr<Functions> parse_functions(const internal::Register& agent);

}  // namespace tileyard
