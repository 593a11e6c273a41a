// The answer to --version.
#pragma once

#include "client/cli/terminal/console.h"

namespace tileyard {

// The versions of the product, its protocols and its libraries.
Report version_report();

}  // namespace tileyard
