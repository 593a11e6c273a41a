// What stands behind remote calls: the table of functions, the awaited replies and the member's objects.
#pragma once

#include <tileyard/team/future.h>
#include <tileyard/team/program.h>
#include <tileyard/team/serial.h>

#include <map>
#include <typeinfo>

namespace tileyard::detail {

struct CallHead {
  enum class Kind : std::uint32_t { call, one_way, result, failure };
  Kind kind;
  std::uint32_t function;
  std::uint64_t reply;  // the caller's slot
};

// Thrown while a call's arguments are read, if they name a distributed object that is not made yet.
struct NotYet {};

// It belongs to the member's thread.
class Calls final : public MemberState::Calls {
 public:
  using Function = void (*)(Member&, int from, const CallHead&, Reader&);
  using ReadResult = void (*)(Event&, Reader&);
  struct Object {
    std::shared_ptr<void> value;
    const std::type_info* type = nullptr;
  };

  static Calls& of(Member& member) {
    std::unique_ptr<MemberState::Calls>& calls = member.state().calls;
    if (!calls) calls = std::make_unique<Calls>();
    return static_cast<Calls&>(*calls);
  }

  // The shared writer, with only a head in it.
  Writer& begin(const CallHead& head) {
    writer_.clear();
    writer_.write(head);
    return writer_;
  }
  static void send(Member& member, int to, Writer& writer) {
    const std::span<const ty_bytes> parts = writer.parts();
    check(member.host().send(member.raw(), to, parts.data(), static_cast<std::int32_t>(parts.size())));
  }

  // The slot that `await` will take.
  std::uint64_t next_slot() const { return free_.empty() ? awaited_.size() : free_.back(); }
  void await(Event& event, ReadResult read) {
    event.begin();
    if (free_.empty()) return awaited_.push_back({&event, read});
    awaited_[free_.back()] = {&event, read};
    free_.pop_back();
  }

  // From a catch block.
  [[gnu::cold]] void send_failure(Member& member, int to, std::uint64_t reply) {
    struct Caught {
      std::int32_t reason = TY_FAILED;
      Index index = 0;
      std::string message = "the job has stopped";
    } caught;
    pass_exception<Caught>(&caught, [](Caught* into, std::int32_t reason, Index index, const char* message) {
      *into = {reason, index, message};
      return 1;
    });
    Writer& writer = begin({CallHead::Kind::failure, 0, reply});
    writer(caught.reason, caught.index,
           concat("a remote call to member ", member.rank(), ": ", caught.message));
    send(member, to, writer);
  }

  void receive(Member& member, int from, std::span<const std::byte> bytes,
               std::span<const Function> functions) {
    unpark(member);
    Reader reader(bytes);
    const auto head = reader.read<CallHead>();
    if (head.kind == CallHead::Kind::result || head.kind == CallHead::Kind::failure)
      return take_reply(head, reader);
    if (head.function >= functions.size()) throw invalid_input("a remote call came from another program");
    try {
      functions[head.function](member, from, head, reader);
    } catch (const NotYet&) {
      parked_.push_back({from, {bytes.begin(), bytes.end()}});
    } catch (...) {
      if (head.kind == CallHead::Kind::one_way) throw;
      send_failure(member, from, head.reply);
    }
  }

  // Tries the calls that wait for an object again, at the next progress and before any later call.
  void retry(Member& member) {
    if (parked_.empty() || std::exchange(retry_due_, true)) return;
    const bool outer = std::exchange(member.state().serving, true);  // not an operation of the program's
    defer(member).then([this, &member] { unpark(member); });
    member.state().serving = outer;
  }

  void end(Member& member, bool stopped) override {
    for (std::size_t slot = 0; slot < awaited_.size(); ++slot) {
      if (Event* event = std::exchange(awaited_[slot].event, nullptr)) event->done(event, 1);
    }
    if (stopped || parked_.empty()) return;
    const std::string message =
        concat("member ", parked_.front().from, " called a distributed object that member ", member.rank(),
               " never made: all must make them, in the same order");
    member.host().fail(member.raw(), TY_INVALID_INPUT, 0, message.c_str());
  }

  std::vector<Object> distributed;  // in the order in which they were made
  std::map<std::uint64_t, Object> published;
  std::map<std::string, std::uint64_t, std::less<>> names;  // of published objects
  std::uint64_t last_published = 0;

 private:
  struct Awaited {
    Event* event;
    ReadResult read;
  };
  struct Parked {
    int from;
    std::vector<std::byte> bytes;
  };

  void unpark(Member& member) {
    if (!std::exchange(retry_due_, false)) return;
    for (const Parked& call : std::exchange(parked_, {})) message_handler(member, call.from, call.bytes);
  }

  void take_reply(const CallHead& head, Reader& reader) {
    if (head.reply >= awaited_.size() || awaited_[head.reply].event == nullptr)
      throw invalid_input("a reply came for no remote call");
    const Awaited awaited = std::exchange(awaited_[head.reply], {});
    free_.push_back(head.reply);
    try {
      if (head.kind == CallHead::Kind::failure) {
        const auto [reason, index, message] = reader.read<std::tuple<Reason, Index, std::string>>();
        throw Error(reason, message, index);
      }
      awaited.read(*awaited.event, reader);
    } catch (...) {
      awaited.event->fail(std::current_exception());
    }
    awaited.event->done(awaited.event, 0);
  }

  Writer writer_;
  std::vector<Awaited> awaited_;
  std::vector<std::uint64_t> free_;
  std::vector<Parked> parked_;
  bool retry_due_ = false;
};

// Hidden, so that each plugin keeps its own table. Every agent has the same build of it, so the functions get
// the same numbers as it is loaded.
#pragma GCC visibility push(hidden)
inline std::vector<Calls::Function>& remote_functions() {
  static std::vector<Calls::Function> functions;
  return functions;
}
inline std::uint32_t add_remote_function(Calls::Function function) {
  message_handler = [](Member& member, int from, std::span<const std::byte> bytes) {
    Calls::of(member).receive(member, from, bytes, remote_functions());
  };
  remote_functions().push_back(function);
  return static_cast<std::uint32_t>(remote_functions().size() - 1);
}
template <class Call>
struct RemoteFunction {
  static inline const std::uint32_t number = add_remote_function(&Call::run);
};
#pragma GCC visibility pop

}  // namespace tileyard::detail
