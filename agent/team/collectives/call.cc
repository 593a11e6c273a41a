#include "agent/team/collectives/call.h"

#include <algorithm>
#include <limits>

namespace tileyard::collectives {
namespace {

bool has_root(int kind) {
  return kind == TY_BROADCAST || kind == TY_SCATTER || kind == TY_GATHER || kind == TY_REDUCE ||
         kind == TY_SCATTER_V || kind == TY_GATHER_V;
}

bool combines(int kind) { return kind >= TY_REDUCE && kind <= TY_EXCLUSIVE_PREFIX_REDUCE; }

bool overlap(Bytes a, Bytes b) {
  const auto start = [](Bytes bytes) { return reinterpret_cast<std::uintptr_t>(bytes.data()); };
  return !a.empty() && !b.empty() && start(a) < start(b) + b.size() && start(b) < start(a) + a.size();
}

bool within(Index offset, Index count, Index size) {
  return offset >= 0 && count >= 0 && count <= size - offset;
}

void require_member(const char* role, Index member, int size) {
  if (member < 0 || member >= size)
    throw invalid_input(role, " ", member, " is not in the team: give a rank from 0 to ", size - 1);
}

}  // namespace

Call::Call(const ty_collective& raw, int rank, int size) {
  if (raw.kind < TY_BARRIER || raw.kind > TY_VECTOR_COPY)
    throw invalid_input("this agent has no collective of kind ", raw.kind,
                        ": rebuild the plugin with its SDK");
  intent.kind = static_cast<std::uint8_t>(raw.kind);
  if (raw.kind == TY_BARRIER) return;
  intent.flags =
      (raw.entry == TY_SYNC_ALL ? Intent::kEntryAll : 0) | (raw.exit == TY_SYNC_ALL ? Intent::kExitAll : 0);
  intent.tag = static_cast<std::uint16_t>(raw.tag);
  if (has_root(raw.kind)) {
    require_member("root", raw.root, size);
    intent.root = raw.root;
  }
  take_buffers(raw);
  if (raw.in_place != 0 && raw.kind >= TY_EXCLUSIVE_PREFIX_REDUCE)
    throw invalid_input("it has no form in place");
  if (raw.in_place != 0 && (raw.kind == TY_EXCHANGE || raw.kind == TY_PERMUTE))
    intent.flags |= Intent::kInPlace;
  if (raw.kind == TY_PERMUTE)
    take_destinations(raw, rank, size);
  else if (raw.kind == TY_VECTOR_COPY)
    take_chunks(raw, rank, size);
  else if (raw.kind >= TY_SCATTER_V)
    take_unequal_blocks(raw, rank, size);
  else
    take_equal_blocks(raw.in_place != 0, rank, size);
}

void Call::take_buffers(const ty_collective& raw) {
  const Index largest = combines(raw.kind) ? TY_MAX_OPERAND_BYTES : std::numeric_limits<std::int32_t>::max();
  if (raw.element_bytes < 1 || raw.element_bytes > largest)
    throw invalid_input("an element has ", raw.element_bytes, " bytes, and must have from 1 to ", largest);
  intent.element_bytes = static_cast<std::uint32_t>(raw.element_bytes);
  const auto bytes_of = [&](const void* data, Index count) {
    Index bytes = 0;
    if (count < 0 || __builtin_mul_overflow(count, raw.element_bytes, &bytes) ||
        (count > 0 && data == nullptr))
      throw invalid_input("a buffer of ", count, " elements at ", data, " cannot exist");
    return static_cast<std::size_t>(bytes);
  };
  out = {static_cast<std::byte*>(raw.out), bytes_of(raw.out, raw.out_count)};
  in = raw.in_place != 0 ? out : Bytes(static_cast<const std::byte*>(raw.in), bytes_of(raw.in, raw.in_count));
  combine = raw.combine;
  closure = raw.closure;
  if (combines(raw.kind) && combine == nullptr) throw invalid_input("it needs an operator");
}

void Call::take_equal_blocks(bool in_place, int rank, int size) {
  const bool is_root = rank == intent.root;
  switch (intent.kind) {
    case TY_BROADCAST:
      set_block(out, "output", 1);
      if (!is_root) return;
      require(in, "input", block_bytes);
      return require_apart(in, out);
    case TY_SCATTER:
      if (!is_root) return set_block(out, "output", 1);
      set_block(in, "input", size);
      if (in_place) out = out_block(rank);
      require(out, "output", block_bytes);
      return require_apart(in_block(rank), out);
    case TY_GATHER:
      if (!is_root) return set_block(in, "input", 1);
      [[fallthrough]];
    case TY_ALLGATHER:
      set_block(out, "output", size);
      if (in_place) in = out_block(rank);
      require(in, "input", block_bytes);
      return require_apart(in, out_block(rank));
    case TY_EXCHANGE:
      set_block(in, "input", size);
      require(out, "output", std::ssize(in));
      return in_place ? void() : require_apart({}, {});
    default:
      set_block(in, "input", 1);
      if (intent.kind == TY_REDUCE && !is_root) return;
      require(out, "output", block_bytes);
      return require_apart(in, out);
  }
}

void Call::take_unequal_blocks(const ty_collective& raw, int rank, int size) {
  if (has_root(raw.kind) && rank != raw.root) return;
  const bool gathers = raw.kind == TY_GATHER_V || raw.kind == TY_ALLGATHER_V;
  if (!gathers) in_parts_ = parts_of(raw.in_blocks, in, "input", size);
  if (gathers || raw.kind == TY_EXCHANGE_V) {
    out_parts_ = parts_of(raw.out_blocks, out, "output", size);
    std::vector<Part> sorted = out_parts_;
    std::erase_if(sorted, [](const Part& part) { return part.bytes == 0; });
    std::ranges::sort(sorted, {}, &Part::offset);
    if (std::ranges::adjacent_find(sorted, [](Part a, Part b) { return a.offset + a.bytes > b.offset; }) !=
        sorted.end())
      throw invalid_input("two blocks of the output overlap: give each a place of its own");
  }
  if (raw.kind == TY_ALLGATHER_V)
    for (const Part& part : out_parts_) intent.digest = mix(intent.digest, part.bytes);
  if (gathers) {
    require(in, "input", out_parts_[rank].bytes);
    return require_apart(in, out_block(rank));
  }
  if (raw.kind == TY_SCATTER_V) {
    require(out, "output", in_parts_[rank].bytes);
    return require_apart(in_block(rank), out);
  }
  require_apart({}, {});
  if (raw.kind == TY_EXCHANGE_V)
    return require(out_block(rank), "member's own block of the output", in_parts_[rank].bytes);
  if (raw.received_size != size)
    throw invalid_input("there is room for ", raw.received_size, " received counts, but the team has ", size,
                        " members");
  received = raw.received;
}

void Call::take_destinations(const ty_collective& raw, int rank, int size) {
  if (raw.destinations_size != size)
    throw invalid_input("it got ", raw.destinations_size, " destinations: give one for each of ", size,
                        " members");
  std::vector<bool> taken(size);
  for (int member = 0; member < size; ++member) {
    const int to = raw.destinations[member];
    require_member("destination", to, size);
    if (taken[to])
      throw invalid_input("destination ", to, " is given twice: give a permutation of the ranks");
    taken[to] = true;
    if (to == rank) source = member;
    intent.digest = mix(intent.digest, to);
  }
  destination = raw.destinations[rank];
  if (raw.in_place != 0) return set_block(out, "output", 1);
  require_apart({}, {});
  if (destination == rank) require(out, "output", std::ssize(in));
}

void Call::take_chunks(const ty_collective& raw, int rank, int size) {
  require_apart({}, {});
  const Index width = raw.element_bytes;
  for (Index i = 0; i < raw.chunks_size; ++i) {
    const ty_chunk& chunk = raw.chunks[i];
    require_member("a chunk's member", chunk.from, size);
    require_member("a chunk's member", chunk.to, size);
    for (const Index field : {chunk.from, chunk.from_offset, chunk.to, chunk.to_offset, chunk.count})
      intent.digest = mix(intent.digest, field);
    if (chunk.from != rank && chunk.to != rank) continue;
    if (chunk.from == rank && !within(chunk.from_offset, chunk.count, raw.in_count))
      throw invalid_input("chunk ", i, " reaches outside the input, which has ", raw.in_count, " elements");
    if (chunk.to == rank && !within(chunk.to_offset, chunk.count, raw.out_count))
      throw invalid_input("chunk ", i, " reaches outside the output, which has ", raw.out_count, " elements");
    chunks.push_back({chunk.from, chunk.from == rank ? chunk.from_offset * width : 0, chunk.to,
                      chunk.to == rank ? chunk.to_offset * width : 0, chunk.count * width});
  }
}

std::vector<Call::Part> Call::parts_of(const ty_blocks& blocks, Bytes buffer, const char* name,
                                       int size) const {
  if (blocks.size != size || (blocks.displacements_size != 0 && blocks.displacements_size != size)) {
    throw invalid_input("the ", name, " has ", blocks.size, " counts and ", blocks.displacements_size,
                        " displacements: give one for each of ", size, " members");
  }
  const Index width = intent.element_bytes;
  const Index elements = std::ssize(buffer) / width;
  std::vector<Part> parts(size);
  for (Index member = 0, next = 0; member < size; ++member) {
    const Index count = blocks.counts[member];
    if (count == 0) continue;
    const Index offset = blocks.displacements_size > 0 ? blocks.displacements[member] : next;
    if (!within(offset, count, elements)) {
      throw invalid_input("block ", member, ", of ", count, " elements from ", offset,
                          ", reaches outside the ", name, ", which has ", elements);
    }
    parts[member] = {offset * width, count * width};
    next = offset + count;
  }
  return parts;
}

void Call::set_block(Bytes buffer, const char* name, int blocks) {
  const Index elements = std::ssize(buffer) / intent.element_bytes;
  if (elements % blocks != 0) {
    throw invalid_input("the ", name, " has ", elements, " elements, which is no multiple of ", blocks,
                        " members: use the vector variant for unequal blocks");
  }
  intent.count = elements / blocks;
  block_bytes = intent.count * intent.element_bytes;
}

void Call::require(Bytes buffer, const char* name, Index bytes) const {
  if (std::ssize(buffer) == bytes) return;
  throw invalid_input("the ", name, " has ", buffer.size() / intent.element_bytes,
                      " elements, and must have ", bytes / intent.element_bytes);
}

// The buffers may meet only where a member would copy a block onto itself.
void Call::require_apart(Bytes own_in, Bytes own_out) const {
  if (overlap(in, out) && (own_in.empty() || own_in.data() != own_out.data()))
    throw invalid_input("the input and the output overlap: give separate buffers, or use a form in place");
}

}  // namespace tileyard::collectives
