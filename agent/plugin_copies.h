// Each life of an agent must run the plugins that its first life ran, whatever has become of their files.
#pragma once

#include "agent/restart.h"

namespace tileyard {

// The file to load for each of `paths`: that very file if it is unchanged, and otherwise a copy in memory.
// The first life makes the copies, and notes them in `inheritance`.
std::vector<std::string> choose_plugin_files(const std::vector<std::string>& paths, Inheritance& inheritance);

}  // namespace tileyard
