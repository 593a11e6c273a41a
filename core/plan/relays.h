// Spares an owner's link: the readers of a crowded tile fetch it from each other.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "core/plan/copy_buffers.h"

namespace tileyard {

// A reader asks the owner only when it has a buffer, and is sent to one that asked before it. So nobody waits
// for memory, for a task or in a circle. A relay that no longer has the copy sends the asker to the owner.
// One thread at a time.
class Relays {
 public:
  Relays(Port& port, CopyBuffers& buffers) : port_(port), buffers_(buffers) {}

  // For the owner. False if the asker is no reader of this version.
  bool ask(AgentId asker, const Notice& notice, Supply& supply);
  // For a relay. `copy` may be null. If it serves, it has one more hold, until the notice `relayed`.
  void forward(const Notice& notice, Copy* copy);
  // For every fetch that has ended.
  void fetched(Copy& copy);

 private:
  void serve(AgentId asker, const Copy& copy);

  Port& port_;
  CopyBuffers& buffers_;
  absl::flat_hash_map<const Copy*, boost::container::small_vector<AgentId, 2>>
      waiting_;  // until it is loaded
};

}  // namespace tileyard
