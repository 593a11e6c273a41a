// Arrays of the store, written to tile files and read back. Both wait for the disk, and throw Error.
#pragma once

#include <string>
#include <vector>

#include "agent/checkpoint/shared_reads.h"
#include "agent/memory/kept_arrays.h"

namespace tileyard {

// What one agent has on disk for a request.
struct SavedFiles {
  std::vector<std::string> paths;
  Index bytes = 0;
  Index written_bytes = 0;
};

SavedFiles save_arrays(const NumberedTiles& arrays, const std::string& prefix, AgentId self,
                       std::int32_t agents);
// Fills the tiles that this agent holds. `use` is as for SharedReads::Reader.
void load_arrays(const NumberedTiles& arrays, SharedReads& reads, std::int64_t use,
                 const std::vector<std::string>& paths);

}  // namespace tileyard
