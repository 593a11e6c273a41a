// A routine's parameters as the arguments and options of its command.
#pragma once

#include <string>
#include <vector>

#include "client/cli/routines/routine_call.h"
#include "core/signature/signature.h"
#include "kernels/command.h"

namespace tileyard {

// A leading parameter is an argument in capitals, and any other is --NAME with dashes for its underscores. A
// bool is the flag that changes its default. There is one for each parameter, in their order.
Options parameter_options(const RoutineCommand& command, const Signature& signature);

// Passes those that were given, and returns the sources of the operands among the arguments, which belong to
// `call`. Throws a Failure on a value that its parameter cannot take.
std::vector<v1::ArraySource*> pass_parameters(RoutineCall& call, const RoutineCommand& command,
                                              const Signature& signature, const Arguments& arguments);

// Such as "max-iterations".
std::string dashed(std::string_view name);

}  // namespace tileyard
