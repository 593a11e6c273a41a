// What Slurm's variables say of the job that this process is in.
#pragma once

#include <cstdint>

namespace tileyard {

// Set for agents whose step has asked for all that the job has on their node.
inline constexpr const char* kWholeNodeVariable = "_TILEYARD_WHOLE_NODE";

// 0 if it is not set, or no number.
std::int64_t number_in_environment(const char* name);

// These are the job's, of which a step may have less. 0 if Slurm does not say.
std::int64_t job_cpus_on_this_node();
std::int64_t job_memory_on_this_node();

}  // namespace tileyard
