// Whether Slurm has given an agent all that its job has on this node.
#pragma once

#include <string>
#include <vector>

namespace tileyard {

// A warning for each thing that is missing. None outside a step that `tileyard up` has started.
std::vector<std::string> slurm_shortfalls();

}  // namespace tileyard
