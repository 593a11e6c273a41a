#pragma once

#include "kernels/routines/solvers/factors/geqrf.h"
#include "kernels/routines/warnings.h"

namespace tileyard {

// Fails with Reason::singular unless the square `upper` factor R of a QR has full rank to working precision,
// and otherwise reports `condition`. That is the 2-norm condition with columns of length 1. `lines` is what
// those columns are in the user's matrix: "column" or "row". Without `estimate`, only an exact zero fails.
void require_full_rank(Flow& flow, Warnings& warnings, const Reflectors& q, const Array& r,
                       std::string_view lines, bool estimate);

}  // namespace tileyard
