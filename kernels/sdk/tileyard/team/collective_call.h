// What all collectives share: their buffers, how they run, and the step from types to bytes.
#pragma once

#include <tileyard/team/future.h>
#include <tileyard/team/team.h>

#include <iterator>

namespace tileyard {

// With `all` at entry, no data moves until every member has entered. With `all` at exit, none leaves until
// every member's part is done. With `mine`, a member's buffers are in use from its own entry to its own exit.
// `none` would allow a collective to use them for longer, which none does.
enum class Sync : std::int32_t { mine = TY_SYNC_MINE, all, none };

// All members give the same modes. Some may block while others do not.
struct Blocking {
  Sync entry = Sync::mine;
  Sync exit = Sync::mine;
};

// It moves on whenever the member waits or calls `progress`.
struct Async {
  Sync entry = Sync::mine;
  Sync exit = Sync::mine;
};

template <class How>
concept Manner = std::is_same_v<How, Blocking> || std::is_same_v<How, Async>;

template <class B>
concept Buffer = requires(B& buffer) { std::size(buffer), *std::data(buffer); };

template <Buffer B>
using ElementOf = std::remove_cvref_t<decltype(*std::data(std::declval<B&>()))>;

// A value that is no buffer.
template <class T>
concept Single = std::is_trivially_copyable_v<T> && !Buffer<T>;

namespace detail {

template <class T>
ty_collective of_elements(std::int32_t kind, int root) {
  static_assert(std::is_trivially_copyable_v<T>, "a collective moves only trivially copyable elements");
  return {.kind = kind,
          .root = root,
          .tag = std::is_integral_v<T>         ? 1
                 : std::is_floating_point_v<T> ? 2
                                               : 0,
          .element_bytes = sizeof(T)};
}

template <class Data>
ty_collective in_place(std::int32_t kind, Data& data, int root = 0) {
  ty_collective call = of_elements<ElementOf<Data>>(kind, root);
  call.in_place = 1;
  call.out = std::data(data);
  call.out_count = std::ssize(data);
  return call;
}

template <class In, class Out>
ty_collective between(std::int32_t kind, const In& in, Out& out, int root = 0) {
  static_assert(std::is_same_v<ElementOf<In>, ElementOf<Out>>, "both buffers must have one element type");
  ty_collective call = in_place(kind, out, root);
  call.in_place = 0;
  call.in = std::data(in);
  call.in_count = std::ssize(in);
  return call;
}

inline ty_collective permuted(ty_collective call, std::span<const int> destinations) {
  call.destinations = destinations.data();
  call.destinations_size = std::ssize(destinations);
  return call;
}

inline void perform(const Team& team, ty_collective call, Blocking how) {
  call.entry = static_cast<std::int32_t>(how.entry);
  call.exit = static_cast<std::int32_t>(how.exit);
  check(blocking_collectives(team.member()).run(team.member().raw(), team.raw(), &call));
}

inline Future<> perform(const Team& team, ty_collective call, Async how) {
  call.entry = static_cast<std::int32_t>(how.entry);
  call.exit = static_cast<std::int32_t>(how.exit);
  Member& member = team.member();
  return launch(member, [&](ty_completion* done) {
    return member.host().collectives()->start(member.raw(), team.raw(), &call, done);
  });
}

}  // namespace detail
}  // namespace tileyard
