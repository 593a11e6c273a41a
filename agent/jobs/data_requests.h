// Uploads into this agent's tiles, and downloads from them.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "agent/executor/executor.h"

namespace tileyard {

// This agent's tiles of a new array, as zeros, and those of one in the store. Both throw Error.
std::shared_ptr<TileSet> zero_tiles(const v1::Layout& layout, Executor& executor);
std::shared_ptr<TileSet> stored_tiles(std::uint64_t storage, Executor& executor);

// All of the request but its `sync`. Any thread may call.
internal::DataReply serve(const internal::DataRequest& request, Executor& executor);

}  // namespace tileyard
