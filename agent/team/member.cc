#include "agent/team/member.h"

#include "agent/team/step.h"

namespace tileyard {
namespace {

// A caller waits while this many of its packets have not left.
constexpr std::size_t kMaxBacklog = 16;

}  // namespace

TeamMember::TeamMember(TeamPost& post, ty_task* own_task, const ty_step& step,
                       std::span<const StepArray> arrays, std::uint64_t digest)
    : post_(post),
      step_(step),
      directory_(arrays, post.ground().size),
      teammates_(post, *this, step.name, digest),
      transport_(post, own_task, teammates_),
      census_(transport_.channels(), post.ground()),
      callbacks_(transport_, census_, step),
      waits_(post, teammates_, transport_, callbacks_, census_),
      remote_memory_(*this, directory_, teammates_, transport_, callbacks_, waits_) {
  host = own_task->host->team;
  task = own_task;
}

void TeamMember::run() {
  const TeamGround& ground = post_.ground();
  post_.begin_step();
  if (meet_teammates()) {
    ++ground.outside_waits;  // from here the census finds deadlocks, and names their cause
    callbacks_.set_protocol(start_collectives(*this));
    step_.run(this, step_.closure);
    if (!waits_.returned()) {
      fail(Reason::failed, "it did not call finish");
      finish();
    }
    callbacks_.set_protocol(nullptr);
    --ground.outside_waits;
  }
  ground.network.leave_fabric();
}

bool TeamMember::meet_teammates() {
  if (!teammates_.greet(directory_)) {
    fail(Reason::out_of_memory, concat("agent ", rank, " has no room for a team step"));
    return false;
  }
  if (!waits_.quietly_until([&] { return teammates_.all_greeted(); })) return false;
  if (const std::optional<int> unmapped = teammates_.sort_by_host()) {
    fail(Reason::failed,
         concat("agents ", rank, " and ", *unmapped,
                " share memory with a third but not with each "
                "other: start them as one user in one container, or with --no-shared-memory"));
  }
  return transport_.going();
}

bool TeamMember::finish() {
  if (waits_.returned()) return transport_.going();
  if (waits_.until_all_return()) return true;
  callbacks_.abandon();
  return false;
}

ty_pointer TeamMember::own_pointer(const GlobalMemory::Region& region) {
  ty_pointer pointer = post_.memory().pointer_to(region);
  pointer.owner = first_owner + rank;
  return pointer;
}

ty_pointer TeamMember::allocate(Index bytes) {
  const std::optional<GlobalMemory::Region> region = post_.memory().allocate(bytes);
  return region ? own_pointer(*region) : ty_pointer{};
}

// Subtasks may call it too, so only a bad pointer goes through the checks that halt a stopping member.
bool TeamMember::deallocate(const ty_pointer& pointer) {
  if (pointer.owner == first_owner + rank && pointer.at == 0 &&
      post_.memory().deallocate(static_cast<Index>(pointer.offset)))
    return true;
  if (!remote_memory_.check_pointer(pointer, 0)) return false;
  fail(Reason::invalid_input,
       concat("member ", rank, " can deallocate only what it has allocated, by its start, and only once"));
  return false;
}

ty_pointer TeamMember::pointer_to(const void* data) {
  const std::optional<GlobalMemory::Region> region = post_.memory().find(data, 0);
  if (!region) return {};
  ty_pointer pointer = own_pointer(*region);
  pointer.at = static_cast<const std::byte*>(data) - post_.ground().network.base() - region->offset;
  return pointer;
}

std::shared_ptr<void> TeamMember::expose(std::span<const std::byte> memory, ty_pointer& pointer) {
  std::shared_ptr<void> exposure = transport_.expose(memory, pointer);
  if (exposure) pointer.owner = first_owner + rank;
  return exposure;
}

bool TeamMember::call(int to, std::span<const ty_bytes> parts) {
  if (to < 0 || to >= size)
    fail(Reason::invalid_input, concat("member ", rank, " named member ", to, " of a team of ", size));
  if (!transport_.going()) return false;
  const auto await_room = [&] {
    const auto room = [&] { return to == rank || post_.ground().network.backlog(AgentId{to}) < kMaxBacklog; };
    if (!room()) waits_.poll_until(room);
  };
  transport_.channels().send(to, Lane::call, parts, true, await_room);
  await_room();
  return transport_.going();
}

bool TeamMember::send(int to, std::span<const std::byte> head, std::span<const std::byte> body) {
  const std::array<ty_bytes, 2> parts{{{head.data(), std::ssize(head)}, {body.data(), std::ssize(body)}}};
  if (!transport_.going()) return false;
  transport_.channels().send(to, Lane::collective, parts, false, [] {});
  return true;
}

void run_member(TeamPost& post, ty_task* task, const ty_step& step, std::span<const StepArray> arrays,
                std::uint64_t digest) {
  TeamMember(post, task, step, arrays, digest).run();
}

}  // namespace tileyard
