// One member's part in one collective, checked, and in bytes.
#pragma once

#include <tileyard/team/collective_abi.h>
#include <tileyard/types.h>

#include <span>
#include <vector>

#include "agent/team/collectives/intent.h"

namespace tileyard::collectives {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

// Borrows the buffers and the closure, and copies the lists. For a call in place, `in` lies in `out`.
class Call {
 public:
  // Throws an Error if the arguments do not fit each other or the team.
  Call(const ty_collective& raw, int rank, int size);

  // A member's block of a buffer that has one for each.
  Bytes in_block(int member) const { return block(in, in_parts_, member); }
  MutableBytes out_block(int member) const { return block(out, out_parts_, member); }

  Intent intent;
  bool blocking = false;
  Bytes in;
  MutableBytes out;
  Index block_bytes = 0;  // if all are equal
  int source = 0;         // of a permute
  int destination = 0;
  std::vector<ty_chunk> chunks;  // those that concern this member, in bytes
  std::int64_t* received = nullptr;
  ty_combine_fn combine = nullptr;
  void* closure = nullptr;

 private:
  struct Part {
    Index offset, bytes;
  };

  template <class Span>
  Span block(Span buffer, const std::vector<Part>& parts, int member) const {
    return parts.empty() ? buffer.subspan(member * block_bytes, block_bytes)
                         : buffer.subspan(parts[member].offset, parts[member].bytes);
  }

  void take_buffers(const ty_collective& raw);
  void take_equal_blocks(bool in_place, int rank, int size);
  void take_unequal_blocks(const ty_collective& raw, int rank, int size);
  void take_destinations(const ty_collective& raw, int rank, int size);
  void take_chunks(const ty_collective& raw, int rank, int size);
  std::vector<Part> parts_of(const ty_blocks& blocks, Bytes buffer, const char* name, int size) const;
  void set_block(Bytes buffer, const char* name, int blocks);
  void require(Bytes buffer, const char* name, Index bytes) const;
  void require_apart(Bytes own_in, Bytes own_out) const;

  std::vector<Part> in_parts_, out_parts_;
};

}  // namespace tileyard::collectives
