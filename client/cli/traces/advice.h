// What a profile says to do.
#pragma once

#include <string>
#include <vector>

#include "client/cli/traces/job_profile.h"

namespace tileyard {

struct Advice {
  // For programs. docs/observing.md lists the kinds.
  std::string kind;
  // A sentence each, or two for the remedy.
  std::string finding;
  std::string remedy;
};

// At least one, with the one that costs the most time first. `paging` says what a job that has paged has
// moved.
std::vector<Advice> advise(const JobProfile& profile, const std::string& paging);

}  // namespace tileyard
