// The page that `tileyard report` writes. It loads nothing, and has no script.
#pragma once

#include <string>
#include <vector>

#include "client/cli/traces/advice.h"

namespace tileyard {

// `caveats` are sentences on what the figures leave out.
std::string report_page(const Timeline& timeline, const JobProfile& profile,
                        const std::vector<Advice>& advice, const std::vector<std::string>& caveats);

}  // namespace tileyard
