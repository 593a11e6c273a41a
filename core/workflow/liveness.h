// Finds each variable's last use, so that arrays are freed early and routines may overwrite temporaries.
#pragma once

#include "core/workflow/code.h"

namespace tileyard::workflow {

// Sets Expression::last_use, Instruction::dead and Source::unused.
void mark_last_uses(Code& code);

}  // namespace tileyard::workflow
