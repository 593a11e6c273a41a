#pragma once

#include "kernels/tile/generators/pattern.h"

#include <tileyard/flow.h>

namespace tileyard {

void fill(Flow& flow, const InPlace& a, Pattern kind, Index seed);

}  // namespace tileyard
