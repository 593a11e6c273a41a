// One-sided copies between this member and global memory.
//
// On one host a copy is done when its call returns. Between hosts its future says when: a put is then in the
// target's memory, and a get in the buffer, which must stay until then. Operations are not ordered among
// themselves. A put's source may be reused at once, unless it lies in global memory or a tile. A piece of
// more than 32 KiB overlaps with computing only if its buffer lies there too; otherwise the call waits for
// it.
#pragma once

#include <tileyard/team/future.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <vector>

namespace tileyard {
namespace detail {

template <class T>
using Same = std::type_identity_t<T>;

// Copies the pieces that lie on this host at once, and gathers the rest.
class Copies {
 public:
  Copies(Member& member, bool put) : member_(member), put_(put) {}

  template <class T>
  void add(const std::remove_const_t<T>* here, const GlobalPtr<T>& there, Index count) {
    void* const mapped = const_cast<std::remove_const_t<T>*>(member_.try_local(there, count));
    void* const own = const_cast<std::remove_const_t<T>*>(here);
    if (count == 0) return;
    if (mapped == nullptr) return far_.push_back({own, there.raw(), count * Index{sizeof(T)}});
    std::memmove(put_ ? mapped : own, put_ ? own : mapped, count * sizeof(T));
  }

  template <class T>
  void add_strided(const std::remove_const_t<T>* here, std::span<const Index> here_strides,
                   GlobalPtr<T> there, std::span<const Index> there_strides, std::span<const Index> extents) {
    if (here_strides.size() != extents.size() || there_strides.size() != extents.size())
      throw invalid_input("a strided copy needs one stride on each side for each of its extents");
    if (extents.empty()) return add(here, there, 1);
    if (extents.back() < 0) throw invalid_input("a strided copy cannot have the extent ", extents.back());
    if (extents.size() == 1 && here_strides[0] == 1 && there_strides[0] == 1)
      return add(here, there, extents[0]);
    const std::size_t last = extents.size() - 1;
    for (Index k = 0; k < extents[last]; ++k) {
      add_strided(here + k * here_strides[last], here_strides.first(last), there + k * there_strides[last],
                  there_strides.first(last), extents.first(last));
    }
  }

  Future<> start(Completion completion, std::int32_t* lent = nullptr) {
    member_.throw_if_stopping();
    if (far_.empty()) return finished(member_, completion);
    return launch(member_, [&](ty_completion* done) {
      return put_ ? member_.host().put(member_.raw(), far_.data(), std::ssize(far_), done, lent)
                  : member_.host().get(member_.raw(), far_.data(), std::ssize(far_), done);
    });
  }

 private:
  Member& member_;
  bool put_;
  std::vector<ty_piece> far_;
};

// For where Member::try_near gives null. They take the pointer's fields one by one, so that the callers' fast
// paths need not keep it in memory.
template <class T>
[[gnu::noinline, gnu::cold]] Future<> put_far(Member& member, T value, std::uint64_t owner,
                                              std::uint64_t offset, Index bytes, Index at,
                                              Completion completion) {
  member.throw_if_stopping();
  const ty_piece piece{&value, {owner, offset, bytes, at}, sizeof(T)};
  if (T* data = member.try_local(GlobalPtr<T>(piece.there), 1)) {
    *data = value;
    return finished(member, completion);
  }
  return launch(
      member, [&](ty_completion* done) { return member.host().put(member.raw(), &piece, 1, done, nullptr); });
}
template <class T>
[[gnu::noinline, gnu::cold]] Future<T> get_far(Member& member, std::uint64_t owner, std::uint64_t offset,
                                               Index bytes, Index at, Completion completion) {
  member.throw_if_stopping();
  const ty_pointer from{owner, offset, bytes, at};
  if (const T* data = member.try_local(GlobalPtr<T>(from), 1)) return finished<T>(member, completion, *data);
  auto outcome = new_outcome<T>(member);
  T& value = std::get<0>(outcome->values.emplace(std::bit_cast<T>(std::array<char, sizeof(T)>{})));
  const ty_piece piece{&value, from, sizeof(T)};
  check(member.host().get(member.raw(), &piece, 1, outcome->begin()));
  return Future<T>(std::move(outcome));
}

inline constexpr std::size_t kLargestValue = 4096;

}  // namespace detail

// One value.
template <class T>
[[gnu::always_inline]] inline Future<> rput(Member& member, const detail::Same<T>& value,
                                            const GlobalPtr<T>& to,
                                            Completion completion = Completion::eager) {
  static_assert(sizeof(T) <= detail::kLargestValue, "copy a value this large with a count of 1");
  if (T* data = member.try_near(to)) [[likely]] {
    *data = value;
    return detail::finished(member, completion);
  }
  const ty_pointer& p = to.raw();
  return detail::by_value(detail::put_far<T>(member, value, p.owner, p.offset, p.bytes, p.at, completion));
}
template <class T>
[[gnu::always_inline]] inline Future<std::remove_const_t<T>> rget(Member& member, const GlobalPtr<T>& from,
                                                                  Completion completion = Completion::eager) {
  using V = std::remove_const_t<T>;
  static_assert(sizeof(T) <= detail::kLargestValue, "copy a value this large with a count of 1");
  std::atomic_signal_fence(std::memory_order_seq_cst);  // a loop that polls must read afresh
  if (const T* data = member.try_near(from)) [[likely]]
    return detail::finished<V>(member, completion, *data);
  const ty_pointer& p = from.raw();
  return detail::by_value(detail::get_far<V>(member, p.owner, p.offset, p.bytes, p.at, completion));
}

// `count` elements.
template <class T>
Future<> rput(Member& member, const detail::Same<T>* from, const GlobalPtr<T>& to, Index count,
              Completion completion = Completion::eager) {
  static_assert(!std::is_const_v<T>, "the target is read-only");
  detail::Copies copies(member, true);
  copies.add(from, to, count);
  return copies.start(completion);
}
template <class T>
Future<> rget(Member& member, const GlobalPtr<T>& from, std::remove_const_t<T>* to, Index count,
              Completion completion = Completion::eager) {
  detail::Copies copies(member, false);
  copies.add(to, from, count);
  return copies.start(completion);
}

// A put that also says when its source may be reused.
struct PutFutures {
  Future<> source;
  Future<> operation;
};
template <class T>
PutFutures rput_with_source(Member& member, const detail::Same<T>* from, const GlobalPtr<T>& to, Index count,
                            Completion completion = Completion::eager) {
  static_assert(!std::is_const_v<T>, "the target is read-only");
  detail::Copies copies(member, true);
  copies.add(from, to, count);
  std::int32_t lent = 0;
  const Future<> operation = copies.start(completion, &lent);
  return {lent != 0 ? operation : detail::finished(member, completion), operation};
}

// A box of any number of dimensions. Strides count elements, and the first dimension should be the one that
// is contiguous: rput_strided(member, a, {1, lda}, b, {1, ldb}, {rows, cols}).
template <class T, std::size_t N>
Future<> rput_strided(Member& member, const detail::Same<T>* from, const Index (&from_strides)[N],
                      const GlobalPtr<T>& to, const Index (&to_strides)[N], const Index (&extents)[N],
                      Completion completion = Completion::eager) {
  static_assert(!std::is_const_v<T>, "the target is read-only");
  detail::Copies copies(member, true);
  copies.add_strided(from, from_strides, to, to_strides, extents);
  return copies.start(completion);
}
template <class T, std::size_t N>
Future<> rget_strided(Member& member, const GlobalPtr<T>& from, const Index (&from_strides)[N],
                      std::remove_const_t<T>* to, const Index (&to_strides)[N], const Index (&extents)[N],
                      Completion completion = Completion::eager) {
  detail::Copies copies(member, false);
  copies.add_strided(to, to_strides, from, from_strides, extents);
  return copies.start(completion);
}

// Any number of pieces, of any lengths and on any members, as one operation.
template <class T>
struct PutPiece {
  const T* from;
  GlobalPtr<T> to;
  Index count;
};
template <class T>
struct GetPiece {
  GlobalPtr<const T> from;
  T* to;
  Index count;
};
template <class T>
Future<> rput_irregular(Member& member, const std::vector<PutPiece<T>>& pieces,
                        Completion completion = Completion::eager) {
  detail::Copies copies(member, true);
  for (const PutPiece<T>& piece : pieces) copies.add(piece.from, piece.to, piece.count);
  return copies.start(completion);
}
template <class T>
Future<> rget_irregular(Member& member, const std::vector<GetPiece<T>>& pieces,
                        Completion completion = Completion::eager) {
  detail::Copies copies(member, false);
  for (const GetPiece<T>& piece : pieces) copies.add(piece.to, piece.from, piece.count);
  return copies.start(completion);
}

}  // namespace tileyard
