#include "agent/team/collectives/intent.h"

#include <tileyard/error.h>
#include <tileyard/team/collective_abi.h>

#include <array>
#include <bit>

namespace tileyard::collectives {
std::string describe(const Intent& intent) {
  std::string text = name_of_kind(intent.kind);
  if ((intent.flags & Intent::kInPlace) != 0) text += " in place";
  if (intent.kind != kSplit && intent.element_bytes > 0) {
    text += concat(" of ", intent.count < 0 ? "" : concat(intent.count, " "), intent.element_bytes,
                   "-byte element", intent.count == 1 ? "" : "s");
  }
  if (intent.root >= 0) text += concat(" with root ", intent.root);
  if ((intent.flags & Intent::kEntryAll) != 0) text += " (entry: all)";
  if ((intent.flags & Intent::kExitAll) != 0) text += " (exit: all)";
  return text;
}

std::uint64_t mix(std::uint64_t digest, const Intent& intent) {
  for (const std::uint64_t word : std::bit_cast<std::array<std::uint64_t, 4>>(intent))
    digest = mix(digest, word);
  return digest;
}

const char* name_of_kind(int kind) {
  static constexpr std::array kNames = {"barrier",
                                        "broadcast",
                                        "scatter",
                                        "gather",
                                        "allgather",
                                        "exchange",
                                        "permute",
                                        "reduce",
                                        "allreduce",
                                        "prefix_reduce",
                                        "exclusive_prefix_reduce",
                                        "scatter_v",
                                        "gather_v",
                                        "allgather_v",
                                        "exchange_v",
                                        "exchange_merge",
                                        "vector_copy"};
  if (kind == kSplit) return "split";
  return kind >= TY_BARRIER && kind <= TY_VECTOR_COPY ? kNames[kind - TY_BARRIER] : "an unknown collective";
}

std::string disagreement(int member, const Intent& intent, int other, const Intent& others) {
  if (other < member) return disagreement(other, others, member, intent);
  const std::string first = "calls " + describe(intent);
  const std::string second = "calls " + describe(others);
  if (intent.position != others.position) {
    return concat("as their collectives number ", intent.position + 1, " and ", others.position + 1,
                  ", member ", member, " ", first, " and member ", other, " ", second,
                  ", so they are out of step at or before the earlier one");
  }
  const std::string start =
      concat("at collective number ", intent.position + 1, ", member ", member, " ", first);
  if (first != second) return concat(start, ", but member ", other, " ", second);
  return concat(start, ", and member ", other, " does so with ",
                intent.tag != others.tag        ? "another element type or operator"
                : intent.kind == TY_PERMUTE     ? "other destinations"
                : intent.kind == TY_VECTOR_COPY ? "other chunks"
                                                : "other counts");
}

}  // namespace tileyard::collectives
