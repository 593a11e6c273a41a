// Whether work that ran with some code would give the same results with the cluster's.
#pragma once

#include <absl/strings/str_cat.h>

#include "daemon/journal/records.pb.h"

namespace tileyard {

// The name of a plugin that `then` had, and that `now` lacks or has another build of. Empty if there is none.
inline std::string other_plugin(const stored::Code& then, const stored::Code& now) {
  for (const auto& [name, digest] : then.plugins()) {
    const auto found = now.plugins().find(name);
    if (found == now.plugins().end() || found->second != digest) return name;
  }
  return "";
}

// Such as "by another release", or empty.
inline std::string cause_of_other_bits(const stored::Code& then, const stored::Code& now,
                                       std::int32_t agents) {
  if (then.release() != now.release()) return "by another release";
  if (then.blas() != now.blas())
    return absl::StrCat("with the BLAS kernels ", now.blas(), ", not ", then.blas());
  if (then.team_size() == 0 || then.team_size() == agents) return "";
  return absl::StrCat("by a team of ", agents, ", not ", then.team_size());
}

}  // namespace tileyard
