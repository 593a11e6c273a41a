// Team programs that make remote calls, and that check themselves.
#include <tileyard/team/objects.h>

#include <forward_list>
#include <numeric>
#include <set>
#include <unordered_map>

using namespace tileyard;

#define EXPECT(condition) ((condition) ? void() : throw std::logic_error("not so: " #condition))

namespace {

struct Parcel {
  std::string name;
  std::map<std::string, std::vector<double>> series;
  std::unordered_map<int, std::set<char>> groups;
  std::optional<std::variant<int, std::string>> note;
  std::pair<std::vector<bool>, std::array<std::string, 2>> rest;
  std::forward_list<Complex> roots;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, series, groups, note, rest, roots);
  }
  bool operator==(const Parcel&) const = default;
};

// It has no default constructor, and sends less than it holds.
struct Square {
  explicit Square(int side) : cells(side * side), side(side) {}
  std::vector<int> cells;
  int side;
};

}  // namespace

template <>
struct tileyard::Serial<Square> {
  static void write(Writer& writer, const Square& square) { writer(square.side); }
  static Square read(Reader& reader) { return Square(reader.read<int>()); }
};

namespace {

int next_of(const Member& member) { return (member.rank() + 1) % member.size(); }

template <class F>
std::string complaint_of(const F& future) {
  try {
    return future.wait(), "";
  } catch (const Error& error) {
    return error.what();
  }
}

Index add_up(Member& member, char /*misaligns the view*/, View<Index> numbers, std::string_view tail) {
  EXPECT(reinterpret_cast<std::uintptr_t>(numbers.data()) % alignof(Index) == 0 && tail == "tail");
  return std::accumulate(numbers.begin(), numbers.end(), Index{member.rank()});
}

void arguments_travel(Member& member, Index n) {
  const int next = next_of(member);
  const Parcel parcel{"p",    {{"a", {1, 2}}, {"b", {}}},  {{3, {'x', 'y'}}},
                      "text", {{true, false}, {"u", "v"}}, {1, 2}};
  EXPECT(rpc(member, next, [](Parcel given) { return given; }, parcel).wait() == parcel);
  EXPECT(rpc(member, next, [](const Square& s) { return s.cells.size(); }, Square(7)).wait() == 49);

  std::vector<Index> numbers(n);
  std::iota(numbers.begin(), numbers.end(), 0);
  EXPECT(rpc<add_up>(member, next, 'c', make_view(numbers), "tail").wait() == n * (n - 1) / 2 + next);
  EXPECT(rpc(member, next, [](std::vector<Index> given) { return given; }, numbers).wait() == numbers);

  const auto pass_on = [](Member& self) {
    return when_all(make_future(self.rank()),
                    rpc(self, next_of(self), [](Member& last) { return last.rank(); }));
  };
  EXPECT(rpc(member, next, pass_on).wait() == std::tuple(next, (next + 1) % member.size()));
  const auto refuse = [] { throw Error(Reason::singular, "flat", 3); };
  EXPECT(complaint_of(rpc(member, next, refuse)) == concat("a remote call to member ", next, ": flat"));
}
TILEYARD_TEAM_PROGRAM(arguments_travel, .parameters = "n");

void hop(Member& member, GlobalPtr<Index> count, Index left);
struct Hop {
  void operator()(Member& member, GlobalPtr<Index> count, Index left) const { hop(member, count, left); }
};
void hop(Member& member, GlobalPtr<Index> count, Index left) {
  if (left > 0) return rpc_ff(member, next_of(member), Hop{}, count, left - 1);
  rpc_ff(member, count.rank(), [](Member& owner, GlobalPtr<Index> at) { ++*owner.local(at); }, count);
}

// Every member returns at once, and leaves one-way calls that go round the team.
void relay(Member& member, const GlobalArray<Index>& arrived, Index chains, Index hops) {
  for (Index k = 0; k < chains; ++k) hop(member, arrived.element(k % arrived.rows()), hops);
}
TILEYARD_TEAM_PROGRAM(relay, .parameters = "arrived, chains, hops");

void objects(Member& member, Index n) {
  const int next = next_of(member);
  // Member 0 makes its object only after calls to it have come.
  const DistObject<Promise<>> called(member, member);
  if (member.rank() == 0 && member.size() > 1) called->future().wait();
  const DistObject<std::vector<Index>> seen(member);
  for (Index k = 0; k < n; ++k)
    rpc_ff(member, next, [](std::vector<Index>& to, Index x) { to.push_back(x); }, seen, k);
  if (next == 0) rpc_ff(member, 0, [](Promise<>& promise) { promise.finalize(); }, called);
  const std::vector<Index> theirs = seen.fetch(next).wait();
  EXPECT(std::ssize(theirs) == n && std::ranges::is_sorted(theirs));

  const GlobalPtr<int> inbox = member.allocate<int>(20000, 0);
  const DistObject<GlobalPtr<int>> inboxes(member, inbox);
  const ObjectHandle<std::string> own = publish<std::string>(member, "log", "start");
  const DistObject<Promise<int>> filled(member, member);
  const std::vector<int> sent(20000, 5);
  const auto tell = [](Member& owner, Promise<int>& promise, GlobalPtr<int> at) {
    promise.set(owner.view(at).back());
  };
  const GlobalPtr<int> target = inboxes.fetch(next).wait();
  rput_then_rpc(member, sent.data(), target, std::ssize(sent), tell, filled, target).wait();
  EXPECT(filled->future().wait() == 5);

  const auto append = [](std::string& log, const std::string& more) { return log += more; };
  const ObjectHandle<std::string> log = find_object<std::string>(member, next, "log").wait();
  EXPECT(rpc(member, log, append, "+").wait() == "start+" && own.rank() == member.rank());
  EXPECT(complaint_of(find_object<std::string>(member, next, "bog")).ends_with("no object named 'bog'"));
  EXPECT(complaint_of(find_object<int>(member, next, "log")).ends_with("than its caller expects"));
  rpc(
      member, next, [](Member& owner, ObjectHandle<std::string> handle) { withdraw(owner, handle); }, log)
      .wait();
  EXPECT(complaint_of(rpc(member, log, append, "+")).ends_with("has withdrawn that object"));
}
TILEYARD_TEAM_PROGRAM(objects, .parameters = "n");

void miscall(Member& member, std::string_view how) {
  if (member.rank() != 0) return;
  const int last = member.size() - 1;
  const auto boom = [] { throw std::runtime_error("boom"); };
  if (how == "one-way") rpc_ff(member, last, boom);
  if (how == "awaited") rpc(member, last, boom).wait();
  if (how == "nobody") rpc_ff(member, member.size(), boom);
  if (how == "unmade") rpc_ff(member, last, [](int&) {}, DistObject<int>(member));
  if (how == "freed") {
    const auto freed = [](Member& owner) {
      const GlobalPtr<int> pointer = owner.allocate<int>(1);
      return owner.deallocate(pointer), pointer;
    };
    rget(member, rpc(member, last, freed).wait()).wait();
  }
}
TILEYARD_TEAM_PROGRAM(miscall, .parameters = "how");

}  // namespace
