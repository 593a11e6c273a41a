// Which calls on tiles can stand for a whole loop.
#pragma once

#include "core/workflow/code.h"

namespace tileyard::workflow {

// Whether the call names single tiles whose indices are linear in the counter, nothing else of it depends on
// the counter, and evaluating it runs no routine.
bool is_regular(const TileCall& call, Slot counter);

}  // namespace tileyard::workflow
