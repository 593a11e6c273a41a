// A pointer into the global memory or the tiles of any member.
#pragma once

#include <tileyard/team/abi.h>
#include <tileyard/types.h>

#include <algorithm>
#include <compare>

namespace tileyard {

// A plain value, which may be copied, stored in global memory and sent to other members. It knows the bounds
// of its allocation or tile and the step that made it, and every use checks both.
template <class T>
class GlobalPtr {
  static_assert(std::is_trivially_copyable_v<T>, "global memory holds only trivially copyable types");

 public:
  GlobalPtr() = default;
  // Narrows the bounds to whole elements, so that one comparison checks an access to one.
  explicit GlobalPtr(const ty_pointer& raw) : raw_(raw) {
    const Index skew = (raw.at % kSize + kSize) % kSize;
    raw_.offset += skew;
    raw_.address += skew;
    raw_.at -= skew;
    raw_.bytes = std::max<Index>(raw.bytes - skew, 0) / kSize * kSize;
  }
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_const_v<U>)
  GlobalPtr(const GlobalPtr<U>& writable) : raw_(writable.raw()) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return raw_.owner != 0; }
  // The member whose memory it points into.
  int rank() const { return static_cast<int>(raw_.owner & 0xffffffffU); }
  // The elements from here to the end of the allocation.
  Index size() const { return (raw_.bytes - raw_.at) / kSize; }
  template <class U>
  GlobalPtr<U> as() const {
    static_assert(std::is_const_v<U> || !std::is_const_v<T>, "a cast cannot make a pointer writable");
    return GlobalPtr<U>(raw_);
  }
  const ty_pointer& raw() const { return raw_; }

  GlobalPtr& operator+=(Index n) {
    raw_.at += n * kSize;
    return *this;
  }
  GlobalPtr& operator-=(Index n) { return *this += -n; }
  GlobalPtr& operator++() { return *this += 1; }
  GlobalPtr& operator--() { return *this -= 1; }
  friend GlobalPtr operator+(GlobalPtr pointer, Index n) { return pointer += n; }
  friend GlobalPtr operator-(GlobalPtr pointer, Index n) { return pointer -= n; }
  // Within one allocation.
  friend Index operator-(const GlobalPtr& a, const GlobalPtr& b) { return (a.raw_.at - b.raw_.at) / kSize; }
  friend bool operator==(const GlobalPtr& a, const GlobalPtr& b) { return (a <=> b) == 0; }
  friend std::strong_ordering operator<=>(const GlobalPtr& a, const GlobalPtr& b) {
    return a.raw_.owner != b.raw_.owner ? a.raw_.owner <=> b.raw_.owner
                                        : a.raw_.offset + a.raw_.at <=> b.raw_.offset + b.raw_.at;
  }

 private:
  static constexpr Index kSize = sizeof(T);
  ty_pointer raw_{};
};

namespace detail {

// Whether `count` elements of `size` bytes lie within the pointer's allocation, in the member's step.
inline bool reaches(const ty_member& member, const ty_pointer& p, Index count, std::uint64_t size) {
  using U = std::uint64_t;
  return p.owner - member.first_owner < static_cast<U>(member.size) &&
         static_cast<U>(p.at) <= static_cast<U>(p.bytes) &&
         static_cast<U>(count) <= static_cast<U>(p.bytes - p.at) / size;
}

// Why `reaches` is false.
[[gnu::cold, gnu::noinline]] inline Error bad_pointer(const ty_member& member, std::uint64_t owner, Index at,
                                                      Index bytes, Index count, Index size) {
  const std::string who = concat("member ", member.rank, " used a global pointer ");
  if (owner == 0) return invalid_input(who, "that is null");
  if (owner - member.first_owner >= static_cast<std::uint64_t>(member.size))
    return invalid_input(who, "from a finished job or step: a pointer lasts only as long as its team step");
  return invalid_input(who, "out of range: ", count, " from element ", at / size, " of an allocation of ",
                       bytes / size, " on member ", owner - member.first_owner);
}

}  // namespace detail
}  // namespace tileyard
