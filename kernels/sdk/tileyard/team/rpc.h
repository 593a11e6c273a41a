// Remote calls: a function of this plugin runs on another member, or on this one.
//
//   Future<double> f = rpc(member, 2, [](double x, std::string name) { return ...; }, 1.5, "alpha");
//   rpc_ff<insert>(member, owner, table, key, value);  // one-way, to the function `insert`
//
// The function is a lambda without captures, or is named as a template argument; using it here registers it.
// It may take a Member& first, which is the target. It runs as a callback does (see member.h), and may return
// a future, whose values are then the result. Arguments are copied before the call returns (see serial.h).
// Calls from one member to another run in order, except that one waits aside for a DistObject that it names.
// They are gathered into packets, which leave at the next wait or progress at the latest.
#pragma once

#include <tileyard/team/calls.h>
#include <tileyard/team/transfer.h>

namespace tileyard {
namespace detail {

// How an argument of type T is sent, and what the function gets for it.
template <class T>
struct CallArgument {
  using Read = T;
  static void write(Writer& writer, const T& value, bool lend) {
    lend ? writer.lend(value) : writer.write(value);
  }
  static Read read(Member& /*member*/, Reader& reader) { return reader.read<T>(); }
};
template <class T, std::size_t N>
  requires(!std::is_const_v<T> || N != std::dynamic_extent)
struct CallArgument<std::span<T, N>> : CallArgument<std::span<const T>> {};
template <>
struct CallArgument<const char*> : CallArgument<std::string> {};

template <auto F>
struct Named {
  template <class... A>
  auto operator()(A&&... arguments) const -> decltype(F(std::forward<A>(arguments)...)) {
    return F(std::forward<A>(arguments)...);
  }
};

template <class F, class... A>
struct Call {
  static_assert(
      std::is_empty_v<F> && std::is_default_constructible_v<F>,
      "a remote lambda can capture nothing, and a function is named as in rpc<f>(member, rank, ...)");

  static auto invoke(Member& member, typename CallArgument<A>::Read&&... arguments) {
    return future_of([&]() -> decltype(auto) {
      if constexpr (std::is_invocable_v<F, Member&, typename CallArgument<A>::Read...>)
        return F{}(member, std::forward<typename CallArgument<A>::Read>(arguments)...);
      else
        return F{}(std::forward<typename CallArgument<A>::Read>(arguments)...);
    });
  }
  using Result = decltype(invoke(std::declval<Member&>(), std::declval<typename CallArgument<A>::Read>()...));

  static void run(Member& member, int from, const CallHead& head, [[maybe_unused]] Reader& reader) {
    std::tuple<typename CallArgument<A>::Read...> arguments{CallArgument<A>::read(member, reader)...};
    Result result =
        std::apply([&](auto&&... each) { return invoke(member, std::forward<decltype(each)>(each)...); },
                   std::move(arguments));
    if (head.kind == CallHead::Kind::call) reply(member, from, head.reply, std::move(result));
  }

  static void write(Writer& writer, [[maybe_unused]] bool lend, const A&... arguments) {
    (CallArgument<A>::write(writer, arguments, lend), ...);
    (void)writer;
  }

 private:
  template <class... T>
  static void reply(Member& member, int to, std::uint64_t slot, const Future<T...>& result) {
    static_assert(!(Borrowed<T> || ...), "a view cannot be a result: return a container");
    const auto answer = [&member, to, slot](const Future<T...>& ready) {
      try {
        const std::tuple<T...>& values = ready.values();
        Writer& writer = Calls::of(member).begin({CallHead::Kind::result, 0, slot});
        std::apply([&](const T&... each) { (writer.lend(each), ...); }, values);
        Calls::send(member, to, writer);
      } catch (...) {
        try {
          Calls::of(member).send_failure(member, to, slot);
        } catch (...) {
          pass_exception(member.raw(), member.host().fail);
        }
      }
    };
    if (result.ready()) return answer(result);
    result.after([result, answer] { answer(result); });
  }
};

template <class F, class... A>
using CallOf = Call<F, std::decay_t<const A>...>;

template <class... T>
Future<T...> await_reply(Member& member, std::type_identity<Future<T...>> /*result*/) {
  auto outcome = new_outcome<T...>(member);
  Calls::of(member).await(*outcome.get(), [](Event& event, Reader& reader) {
    static_cast<Outcome<T...>&>(event).values.emplace(reader.read<std::tuple<T...>>());
  });
  return Future<T...>(std::move(outcome));
}

}  // namespace detail

// What the function throws fails the future, with an Error that has its text and reason.
template <class F, class... A>
auto rpc(Member& member, int rank, F /*function*/, const A&... arguments) {
  using Call = detail::CallOf<F, A...>;
  detail::Calls& calls = detail::Calls::of(member);
  Writer& writer =
      calls.begin({detail::CallHead::Kind::call, detail::RemoteFunction<Call>::number, calls.next_slot()});
  Call::write(writer, true, arguments...);
  detail::Calls::send(member, member.checked(rank), writer);
  return detail::await_reply(member, std::type_identity<typename Call::Result>{});
}
template <auto F, class Target, class... A>
auto rpc(Member& member, const Target& target, const A&... arguments) {
  return rpc(member, target, detail::Named<F>{}, arguments...);
}

// One-way: it runs before the step ends, and what it throws fails the job.
template <class F, class... A>
void rpc_ff(Member& member, int rank, F /*function*/, const A&... arguments) {
  using Call = detail::CallOf<F, A...>;
  Writer& writer = detail::Calls::of(member).begin(
      {detail::CallHead::Kind::one_way, detail::RemoteFunction<Call>::number, 0});
  Call::write(writer, true, arguments...);
  detail::Calls::send(member, member.checked(rank), writer);
}
template <auto F, class Target, class... A>
void rpc_ff(Member& member, const Target& target, const A&... arguments) {
  rpc_ff(member, target, detail::Named<F>{}, arguments...);
}

// A put with remote completion: the function runs on the owner, one-way, once the elements are there. Between
// hosts the call leaves when this member next makes progress after that, and the future is ready then.
template <class T, class F, class... A>
Future<> rput_then_rpc(Member& member, const std::type_identity_t<T>* from, const GlobalPtr<T>& to,
                       Index count, F /*function*/, const A&... arguments) {
  using Call = detail::CallOf<F, A...>;
  const auto writer = std::make_shared<Writer>();
  writer->write(detail::CallHead{detail::CallHead::Kind::one_way, detail::RemoteFunction<Call>::number, 0});
  Call::write(*writer, false, arguments...);
  return rput(member, from, to, count).then([&member, rank = to.rank(), writer] {
    detail::Calls::send(member, rank, *writer);
  });
}

}  // namespace tileyard
