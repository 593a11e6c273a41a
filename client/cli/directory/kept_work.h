// The work that a cluster directory holds while no cluster runs in it. The daemon alone reads its formats.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/internal/link.pb.h>

#include "client/cli/directory/cluster_location.h"
#include "client/cli/terminal/console.h"

namespace tileyard {

// An error if a cluster runs there, or if the journal cannot be read.
absl::StatusOr<internal::KeptWork> kept_work_in(const ClusterLocation& location);
// Throws a Failure if a cluster runs there.
void erase_work_in(const ClusterLocation& location);

// Such as "2 arrays and 1 unfinished job, in 3.1 GiB".
std::string kept_work_text(const internal::KeptWork& work);
// Adds `array_count`, `job_count` and `bytes`.
void add_kept_work(const internal::KeptWork& work, JsonObject& json);

}  // namespace tileyard
