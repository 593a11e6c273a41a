#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// A new vector with the diagonal of any matrix, in its type and with its tile height.
Array diagonal(Flow& flow, const Array& a);

}  // namespace tileyard
