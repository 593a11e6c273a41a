// Global memory for the standard containers, so that they count against the agent's budget.
//
//   GlobalHeap heap(member, "the frontier");
//   std::pmr::vector<Index> frontier(&heap);
#pragma once

#include <tileyard/team/member.h>

#include <atomic>
#include <memory_resource>

namespace tileyard {

// The member and its subtasks may use it, and what it gives must go before the step ends. A block takes at
// least 64 bytes and a lock, so put a std::pmr::monotonic_buffer_resource or a pool before it for small ones.
// With no room in the budget, it throws an Error that says `purpose`.
class GlobalHeap final : public std::pmr::memory_resource {
 public:
  GlobalHeap(Member& member, std::string purpose) : member_(member), purpose_(std::move(purpose)) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (alignment > 64) throw invalid_input("global memory is aligned to 64 bytes, not ", alignment);
    const GlobalPtr<std::byte> block = member_.try_allocate<std::byte>(static_cast<Index>(bytes));
    if (!block) {
      throw Error(
          Reason::out_of_memory,
          concat("agent ", member_.rank(), " holds ", held_ >> 10U, " KiB for ", purpose_,
                 ", and has no room for ", (bytes >> 10U) + 1, " KiB more: use more agents or more memory"));
    }
    held_ += bytes;
    return member_.local(block);
  }

  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    held_ -= bytes;
    member_.host().deallocate(member_.raw(), &member_.global(static_cast<std::byte*>(block)).raw());
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Member& member_;
  const std::string purpose_;
  std::atomic<std::size_t> held_{0};
};

}  // namespace tileyard
