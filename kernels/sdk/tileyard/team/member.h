// One agent's part in a team step: who it is, and its global memory.
//
// A member is one thread of control. Its callbacks, and the remote calls sent to it, run on that thread, one
// at a time, and only while it waits (for a future or a collective), calls `progress`, or has returned. So
// they share its data without locks, and they must not wait. To use the agent's other cores, give `task()`
// to parallel_for or a Group: subtasks may use local views, and nothing else of a team.
//
// A wait may go on in another thread: hold no lock, and rely on no thread-local state. Anything here throws
// Stopped once the job has failed or was cancelled; let it pass.
#pragma once

#include <tileyard/kernel.h>
#include <tileyard/team/pointer.h>

#include <array>
#include <memory>
#include <span>

namespace tileyard {

class Member;

namespace detail {

struct Event;

// What the headers over Member keep for it.
struct MemberState {
  // The remote calls and objects of rpc.h, made at their first use.
  struct Calls {
    virtual ~Calls() = default;
    // Fails what still waits, and the job too if that is a surprise.
    virtual void end(Member& member, bool stopped) = 0;
  };
  using Handler = void (*)(Member&, int from, std::span<const std::byte>);

  Event* first_ready = nullptr;  // whose callbacks have yet to run
  Event* last_ready = nullptr;
  bool in_callback = false;
  bool serving = false;  // a remote call, or a callback that descends from one
  Index under_way = 0;   // operations that the program or its own callbacks began
  std::unique_ptr<Calls> calls;
};

}  // namespace detail

class Member {
 public:
  explicit Member(ty_member* raw) : raw_(raw) {
    int first = rank();
    while (first > 0 && rank() - first + 1 < std::ssize(bases_) && raw->bases[first - 1] != nullptr) --first;
    first_neighbour_ = raw->first_owner + first;
    for (int next = first; next < size() && neighbours_ < bases_.size() && raw->bases[next] != nullptr;
         ++next)
      bases_[neighbours_++] = raw->bases[next];
    host().watch(raw_, &neighbours_);
  }
  ~Member() { host().watch(raw_, nullptr); }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;

  int rank() const { return raw_->rank; }
  int size() const { return raw_->size; }
  // The lowest rank with which member `rank` shares memory.
  int host_of(int rank) const { return raw_->hosts[checked(rank)]; }
  Task task() const { return Task(raw_->task); }

  // Sends what has been gathered, runs the callbacks and remote calls that are due, and lets other jobs have
  // the worker. Call it now and then in a long computation, if others wait for calls to this member.
  void progress() {
    if (!state_.in_callback) detail::check(host().progress(raw_));
  }

  // Global memory of this member, aligned to 64 bytes, with unspecified contents. It counts against the
  // agent's budget, and is freed when the step ends. `try_allocate` gives null where `allocate` throws.
  template <class T>
  GlobalPtr<T> try_allocate(Index count) {
    static_assert(alignof(T) <= 64);
    if (count < 0) throw invalid_input("member ", rank(), " asked for ", count, " elements of global memory");
    ty_pointer raw{};
    if (Index bytes = 0; !__builtin_mul_overflow(count, sizeof(T), &bytes))
      host().allocate(raw_, bytes, &raw);
    return GlobalPtr<T>(raw);
  }
  template <class T>
  GlobalPtr<T> allocate(Index count) {
    if (const GlobalPtr<T> pointer = try_allocate<T>(count)) return pointer;
    throw Error(Reason::out_of_memory,
                concat("member ", rank(), " has no room for ", count, " elements of ", sizeof(T),
                       " bytes in global memory: declare them in the step's memory, or give agents more"));
  }
  template <class T>
  GlobalPtr<T> allocate(Index count, const T& value) {
    const GlobalPtr<T> pointer = allocate<T>(count);
    std::uninitialized_fill_n(local(pointer, count), count, value);
    return pointer;
  }
  // Only its own allocations. A later use of the pointer is not detected.
  template <class T>
  void deallocate(const GlobalPtr<T>& pointer) {
    if (pointer) detail::check(host().deallocate(raw_, &pointer.raw()));
  }

  // Whether the memory is this member's, or another's on the same host.
  template <class T>
  bool is_local(const GlobalPtr<T>& pointer) const {
    return try_local(pointer, 0) != nullptr;
  }
  // The address here of `count` elements, or null if they are on another host. Throws if the pointer is bad.
  template <class T>
  T* try_local(const GlobalPtr<T>& pointer, Index count) const {
    const ty_pointer& p = pointer.raw();
    if (!detail::reaches(*raw_, p, count, sizeof(T))) [[unlikely]]
      throw detail::bad_pointer(*raw_, p.owner, p.at, p.bytes, count, sizeof(T));
    char* const base = raw_->bases[p.owner - raw_->first_owner];
    return base != nullptr ? reinterpret_cast<T*>(base + p.offset + p.at) : nullptr;
  }
  // The same for one element, in few instructions, since they limit how many cache misses overlap. It also
  // gives null for a bad pointer, for a neighbour whose rank is not in this member's run, and after a stop.
  template <class T>
  [[gnu::always_inline]] T* try_near(const GlobalPtr<T>& pointer) const {
    const ty_pointer& p = pointer.raw();
    const std::uint64_t neighbour = p.owner - first_neighbour_;
    if (neighbour >= __atomic_load_n(&neighbours_, __ATOMIC_RELAXED) ||
        static_cast<std::uint64_t>(p.at) >= static_cast<std::uint64_t>(p.bytes)) [[unlikely]]
      return nullptr;
    T* const data = reinterpret_cast<T*>(bases_[neighbour] + p.offset + p.at);
    if (data == nullptr) __builtin_unreachable();
    return data;
  }
  template <class T>
  T* local(const GlobalPtr<T>& pointer, Index count = 0) const {
    if (T* data = try_local(pointer, count)) return data;
    throw invalid_input("member ", rank(), " has no local view of member ", pointer.rank(),
                        ", with which it shares no memory: use rget and rput");
  }
  // From the pointer to the end of its allocation.
  template <class T>
  std::span<T> view(const GlobalPtr<T>& pointer) const {
    return {local(pointer), static_cast<std::size_t>(pointer.size())};
  }
  // The reverse of `local`, for this member's own allocations and tiles; null for any other address.
  template <class T>
  GlobalPtr<T> global(T* data) const {
    ty_pointer raw{};
    host().pointer_to(raw_, data, &raw);
    return GlobalPtr<T>(raw);
  }

  void throw_if_stopping() const { detail::check(task().stopping() ? 1 : 0); }
  // Throws unless there is such a member.
  int checked(int rank) const {
    if (rank >= 0 && rank < size()) return rank;
    throw invalid_input("member ", this->rank(), " named member ", rank, " of a team of ", size());
  }
  ty_member* raw() const { return raw_; }
  const ty_team_host& host() const { return *raw_->host; }
  detail::MemberState& state() { return state_; }

 private:
  // The run of ranks round this one that share its memory. The agent empties it if the job stops, which ends
  // a loop of eager operations at no cost to them.
  std::uint64_t first_neighbour_ = 0;
  std::uint64_t neighbours_ = 0;
  std::array<char*, 256> bases_{};
  ty_member* const raw_;
  detail::MemberState state_;
};

}  // namespace tileyard
