// The options that say where a routine's result goes.
#pragma once

#include "client/cli/routines/routine_call.h"
#include "core/signature/signature.h"
#include "kernels/command.h"

namespace tileyard {

// -o, and one for each array of a record. A number has none.
Options result_options(const RoutineCommand& command, Signature::Result result);

// Sends the result where those options say, and prints what the command prints. Throws a Failure if it would
// go nowhere.
void direct_outputs(RoutineCall& call, const RoutineCommand& command, Signature::Result result);

}  // namespace tileyard
