// Reads a rectangle of a stored array from the agents, as the full matrix has it, in blocks and in order.
#pragma once

#include "core/layout/block_order.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// At most kBlocksInFlight blocks are asked for and not yet taken. Owned by the strand.
class Download {
 public:
  // The area of `blocks` lies within `layout`, which is that of `storage` in `contents`. `wake` follows each
  // arrival.
  Download(AgentLinks& links, std::shared_ptr<const Contents> contents, std::uint64_t storage,
           const Layout& layout, const BlockOrder& blocks, Wake wake);
  static BlockOrder blocks_of(const Layout& layout, const Rectangle& area, bool column_major,
                              Index strip = kWholeLines);

  bool done() const { return assemblies_.empty(); }
  // The next block if it has arrived. Needs !done().
  std::optional<absl::StatusOr<v1::Block>> take();

 private:
  struct Assembly;

  void ask_ahead();
  void ask(const std::shared_ptr<Assembly>& assembly, bool mirror);

  AgentLinks& links_;
  std::shared_ptr<const Contents> contents_;
  std::uint64_t storage_;
  Layout layout_;
  BlockOrder unasked_;
  Wake wake_;
  std::deque<std::shared_ptr<Assembly>> assemblies_;
};

}  // namespace tileyard
