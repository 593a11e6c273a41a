// Memory for one task's containers, taken from scratch tiles so that it counts against the agent's budget.
#pragma once

#include <tileyard/tile.h>

#include <map>
#include <memory_resource>

namespace tileyard::sparse {

// One task owns it. It throws std::bad_alloc when no tile has room.
class Workspace final : public std::pmr::memory_resource {
 public:
  explicit Workspace(Tiles<void> tiles);

  // Null if there is no room.
  void* take(std::size_t bytes);
  void give_back(void* block);
  // 0 unless `block` was taken from here.
  std::size_t size_of_block(const void* block) const;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  // Sizes by their starts. Free blocks never touch.
  std::map<std::byte*, std::size_t, std::less<>> free_, taken_;
};

}  // namespace tileyard::sparse
