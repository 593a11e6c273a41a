// The built-in routines that have a command. write_signatures.cc generates the definition.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/command.h"

namespace tileyard {

struct RegisteredCommand {
  // As the routine has registered them.
  std::string_view summary;
  std::string_view signature;
  // Empty if the command has no variant.
  std::string_view variant_signature;
  // It has the help of every parameter, in the order of the signature.
  RoutineCommand command;
};

// In the order of their names.
const std::vector<RegisteredCommand>& registered_commands();

}  // namespace tileyard
