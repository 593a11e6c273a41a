// Team programs: a step of a job that runs once on every agent.
//
//   double total(Member& member, GlobalArray<const double> x, double scale);
//   TILEYARD_TEAM_PROGRAM(total, .parameters = "X, scale=1");  // called by name, as any routine is
//
//   Array sorted(Flow& flow, const Array& x) {  // or as a step of a routine
//     const Array y = flow.create(x.spec());
//     run_team(flow, {.name = "sort", .reads = {x}, .writes = {y}, .memory = bytes}, [&](Member& member)
//     {...}); return y;
//   }
//
// Nothing outlives a step but what it writes to arrays, and its result. A survey, and a job that resumes from
// a later checkpoint, do not run the members: so they must not change the routine's variables.
#pragma once

#include <tileyard/routine.h>
#include <tileyard/team/array.h>
#include <tileyard/team/event.h>

#include <cstring>

namespace tileyard {

struct TeamStep {
  const char* name = "team";  // an identifier, for traces and errors
  std::vector<Array> reads;
  std::vector<Array> writes;  // and reads
  // Bytes of global memory for each member, which the job reserves before it starts. A member may allocate
  // more, for as long as the agent has memory that no job has reserved.
  Index memory = 0;
};

// How many members a step of this flow has. Use it for a step's `memory`, and for nothing that shapes the
// flow: a job may resume on another number of agents.
inline int team_size(const Flow& flow) { return flow.raw()->host->team->members(flow.raw()); }

#pragma GCC visibility push(hidden)
namespace detail {
// Set by rpc.h, if this library makes remote calls.
inline MemberState::Handler message_handler = nullptr;
}  // namespace detail
#pragma GCC visibility pop

namespace detail {

struct StepClosure {
  static void run(ty_member* raw, void* closure) noexcept {
    StepClosure& self = *static_cast<StepClosure*>(closure);
    Member member(raw);
    self.member = &member;
    try {
      self.call(self.body, member);
      if (const Index left = member.state().under_way; left > 0) {
        throw invalid_input("member ", member.rank(), " returned with ", left,
                            " of its operations under way: wait for their futures first");
      }
    } catch (...) {
      pass_exception(raw, raw->host->fail);
      raw->host->fail(raw, TY_FAILED, 0, "it threw Stopped, which only the SDK may");  // unless it has failed
    }
    const bool stopped = raw->host->finish(raw) != 0;
    if (member.state().calls) member.state().calls->end(member, stopped);
  }

  static void receive(void* closure, std::int32_t from, const void* bytes, Index size) noexcept {
    Member& member = *static_cast<StepClosure*>(closure)->member;
    member.state().serving = true;
    Event::as_callback(member.state(), [&] {
      try {
        if (message_handler == nullptr) throw invalid_input("a remote call came from another program");
        message_handler(member, from, {static_cast<const std::byte*>(bytes), static_cast<std::size_t>(size)});
      } catch (...) {
        pass_exception(member.raw(), member.host().fail);
      }
    });
    member.state().serving = false;
  }

  const void* body;
  void (*call)(const void* body, Member& member);
  Member* member = nullptr;
};

inline void run_step(Flow& flow, const TeamStep& step, StepClosure closure) {
  std::vector<ty_step_array> arrays;
  arrays.reserve(step.reads.size() + step.writes.size());
  for (const Array& array : step.reads) arrays.push_back({&array.info(), 0});
  for (const Array& array : step.writes) arrays.push_back({&array.info(), 1});
  const ty_step raw{step.name,           arrays.data(), static_cast<std::int32_t>(arrays.size()),
                    step.memory,         &closure,      StepClosure::run,
                    StepClosure::receive};
  check(flow.raw()->host->team->run(flow.raw(), &raw));
}

}  // namespace detail

// Runs body(member) on every agent, after all earlier tasks and before any later one. The body must not use
// the Flow. A member that has returned still serves remote calls, until all have and none is left.
template <class Body>
  requires std::is_void_v<std::invoke_result_t<const Body&, Member&>>
void run_team(Flow& flow, const TeamStep& step, const Body& body) {
  const auto call = [&](Member& member) { body(member); };
  detail::run_step(flow, step, {&call, [](const void* held, Member& member) {
                                  (*static_cast<decltype(&call)>(held))(member);
                                }});
}

// The same for a body with a trivially copyable result. Every agent gets that of member 0, as through
// Flow::read, so it may steer the routine. A survey gets `assumed`.
template <class Body, class R = std::invoke_result_t<const Body&, Member&>>
  requires(!std::is_void_v<R>)
R run_team(Flow& flow, TeamStep step, const Body& body, std::type_identity_t<R> assumed = {}) {
  static_assert(std::is_trivially_copyable_v<R>, "put a larger result in an array");
  std::array<Index, (sizeof(R) + sizeof(Index) - 1) / sizeof(Index)> words{};
  const Array cell = flow.create({.rows = std::ssize(words),
                                  .cols = 1,
                                  .type = ElementType::int64,
                                  .tile_height = std::ssize(words),
                                  .tile_width = 1,
                                  .distribution = Distribution::single,
                                  .name = "a team's result"});
  step.writes.push_back(cell);
  run_team(flow, step, [&](Member& member) {
    const R result = body(member);
    if (member.rank() != 0) return;
    const std::span<Index> tile = GlobalArray<Index>(member, cell).local(0, 0);
    tile.back() = 0;
    std::memcpy(tile.data(), &result, sizeof result);
  });
  std::memcpy(words.data(), &assumed, sizeof assumed);
  flow.read(cell, 0, 0, std::span<Index>(words));
  std::memcpy(static_cast<void*>(&assumed), words.data(), sizeof assumed);
  return assumed;
}

struct TeamProgramOptions {
  const char* parameters = "";  // names and defaults, as in "X, scale=1"
  const char* summary = "";
  Index memory = 0;            // as TeamStep::memory
  const char* name = nullptr;  // if not the function's own
};

namespace detail {

// How a parameter of a team program reaches it through a routine.
template <class T>
struct TeamParameter {
  using Outer = T;
  static void name(TeamStep& /*step*/, const T& /*value*/) {}
  static T get(Member& /*member*/, const T& value) { return value; }
};
template <class T>
struct TeamParameter<GlobalArray<T>> {
  using Outer = std::conditional_t<std::is_const_v<T>, Array, InPlace>;
  static void name(TeamStep& step, const Array& array) {
    if (array.type() != type_of<T>) {
      throw invalid_input(array.name(), " holds ", name_of(array.type()), ", but ", step.name, " needs ",
                          name_of(type_of<T>));
    }
    (std::is_const_v<T> ? step.reads : step.writes).push_back(array);
  }
  static GlobalArray<T> get(Member& member, const Array& array) { return {member, array}; }
};

template <auto F, const TeamProgramOptions& Options, const char* const& Name, class = decltype(F)>
struct TeamRoutine;
template <auto F, const TeamProgramOptions& Options, const char* const& Name, class R, class... P>
struct TeamRoutine<F, Options, Name, R (*)(Member&, P...)> {
  static const char* name() { return Options.name != nullptr ? Options.name : Name; }
  static R run(Flow& flow, const typename TeamParameter<std::decay_t<P>>::Outer&... arguments) {
    TeamStep step{.name = name(), .memory = Options.memory};
    (TeamParameter<std::decay_t<P>>::name(step, arguments), ...);
    return run_team(flow, step, [&](Member& member) {
      return F(member, TeamParameter<std::decay_t<P>>::get(member, arguments)...);
    });
  }
  static int add(const ty_host* host, ty_registry* registry) {
    return add_routine(host, registry, name(), &run, run_routine<&run>,
                       {Options.parameters, Options.summary});
  }
};

}  // namespace detail
}  // namespace tileyard

// After the Member, a parameter is a GlobalArray<const T>, a GlobalArray<T> (changed in place), a number, a
// bool, a std::string_view or an enumeration with `choices`. The result is void, or member 0's number.
#define TILEYARD_TEAM_PROGRAM(f, ...)                                                     \
  static constexpr ::tileyard::TeamProgramOptions tileyard_team_options_##f{__VA_ARGS__}; \
  static constexpr const char* tileyard_team_name_##f = #f;                               \
  static const ::tileyard::detail::Registration tileyard_team_##f(                        \
      ::tileyard::detail::TeamRoutine<&(f), tileyard_team_options_##f, tileyard_team_name_##f>::add)
