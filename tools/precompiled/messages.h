// What most files that handle messages include.
#ifndef TILEYARD_TOOLS_PRECOMPILED_MESSAGES_H
#define TILEYARD_TOOLS_PRECOMPILED_MESSAGES_H

#include <grpcpp/grpcpp.h>
#include <tileyard/internal/link.pb.h>
#include <tileyard/v1/tileyard.pb.h>

#include "tools/precompiled/standard.h"

#endif
