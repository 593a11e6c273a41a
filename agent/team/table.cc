// The C functions of ty_team_host.
#include "agent/team/member.h"
#include "agent/team/step.h"

namespace tileyard {
namespace {

TeamMember& self(ty_member* member) { return TeamMember::of(member); }
int status(bool going) { return going ? 0 : 1; }

template <class T>
std::span<const T> span_of(const T* first, Index count) {
  return {first, static_cast<std::size_t>(std::max<Index>(count, 0))};
}

// For a tile that does not exist any rank will do, since `tile` refuses it.
std::int32_t owner(const ty_array* array, Index i, Index j) {
  const bool exists = i >= 0 && j >= 0 && i < array->tile_rows && j < array->tile_cols;
  return exists ? index_of(FlowArray::of(array).owner(i, j)) : 0;
}

}  // namespace

ty_team_host team_table(std::int32_t (*members)(ty_flow*), int (*run)(ty_flow*, const ty_step*)) noexcept {
  return {
      .version = TY_TEAM_VERSION,
      .size = sizeof(ty_team_host),
      .members = members,
      .run = run,
      .owner = owner,
      .fail =
          [](ty_member* member, std::int32_t reason, Index index, const char* message) {
            self(member).fail(static_cast<Reason>(reason), index, message != nullptr ? message : "");
            return 1;
          },
      .allocate = [](ty_member* member, Index bytes,
                     ty_pointer* out) { *out = self(member).allocate(bytes); },
      .deallocate = [](ty_member* member,
                       const ty_pointer* pointer) { return status(self(member).deallocate(*pointer)); },
      .pointer_to = [](ty_member* member, const void* data,
                       ty_pointer* out) { *out = self(member).pointer_to(data); },
      .tile =
          [](ty_member* member, const ty_array* array, std::int32_t written, Index i, Index j,
             std::int32_t rank, ty_pointer* out) {
            return status(self(member).remote_memory().tile(array, written != 0, i, j, rank, *out));
          },
      .put =
          [](ty_member* member, const ty_piece* pieces, Index count, ty_completion* done,
             std::int32_t* lent) {
            return status(self(member).remote_memory().copy(true, span_of(pieces, count), done, lent));
          },
      .get =
          [](ty_member* member, const ty_piece* pieces, Index count, ty_completion* done) {
            return status(self(member).remote_memory().copy(false, span_of(pieces, count), done, nullptr));
          },
      .atomic =
          [](ty_member* member, const ty_pointer* place, const ty_atomic* atomic, void* before,
             ty_completion* done) {
            return status(self(member).remote_memory().atomic(*place, *atomic, before, done));
          },
      .defer = [](ty_member* member, ty_completion* done) { self(member).complete(done); },
      .send = [](ty_member* member, std::int32_t to, const ty_bytes* parts,
                 std::int32_t count) { return status(self(member).call(to, span_of(parts, count))); },
      .watch = [](ty_member* member, std::uint64_t* word) { self(member).watch(word); },
      .progress = [](ty_member* member) { return status(self(member).progress()); },
      .wait = [](ty_member* member,
                 const Index* pending) { return status(self(member).wait([&] { return *pending == 0; })); },
      .finish = [](ty_member* member) { return status(self(member).finish()); },
      .collectives = collectives_table,
  };
}

}  // namespace tileyard
