#include "agent/team/teammates.h"

#include <random>

#include "agent/team/step.h"

namespace tileyard {
namespace {

static_assert(sizeof(Directory::Entry) == kStepBytesForATile && 2 * GlobalMemory::kChunkBytes <= kStepBytes);

std::uint32_t new_tag() {
  static std::atomic<std::uint32_t> last{std::random_device()()};
  const std::uint32_t tag = ++last;
  return tag != 0 ? tag : ++last;
}

}  // namespace

Teammates::Teammates(TeamPost& post, MemberPort& member, const char* step_name, std::uint64_t digest)
    : post_(post),
      member_(member),
      step_name_(step_name),
      digest_(digest),
      bases_(post.ground().size),
      hosts_(post.ground().size),
      desks_(post.ground().size) {
  const TeamGround& ground = post.ground();
  member.rank = ground.rank;
  member.size = ground.size;
  member.first_owner = 0;
  member.bases = bases_.data();
  member.hosts = hosts_.data();
  bases_[ground.rank] = reinterpret_cast<char*>(ground.network.base());
  for (int peer = 0; peer < ground.size; ++peer) {
    if (peer == ground.rank) continue;
    if (ground.network.maps(AgentId{peer}))
      bases_[peer] = reinterpret_cast<char*>(ground.network.mapped(AgentId{peer}, 0, 0));
    uses_fabric_ |= !shares_memory_with(peer);
  }
}

bool Teammates::shares_memory_with(int peer) const {
  const Network& network = post_.ground().network;
  return network.maps(AgentId{peer}) && network.mapped_by(AgentId{peer});
}

bool Teammates::greet(const Directory& directory) {
  const Index bytes = Index{sizeof(Desk)} + directory.entries(member_.rank) * Index{sizeof(Directory::Entry)};
  const std::optional<GlobalMemory::Region> region = post_.memory().allocate(bytes);
  if (!region) return false;
  desk_ = new (post_.ground().network.base() + region->offset) Desk{};
  directory.fill(post_.memory(), reinterpret_cast<Directory::Entry*>(desk_ + 1));

  Greeting greeting{post_.memory().pointer_to(*region), digest_, new_tag(), 0};
  while (greeting.host != member_.rank && !shares_memory_with(greeting.host)) ++greeting.host;
  post_.greetings_sent += member_.size;
  for (int peer = 0; peer < member_.size; ++peer)
    post_.send(peer, PacketHead::Kind::greeting, 0, bytes_of(greeting));
  return true;
}

void Teammates::greeted(const Packet& packet) {
  std::span<const std::byte> bytes = packet.bytes();
  const std::optional<Greeting> greeting = take_from<Greeting>(bytes);
  if (!greeting || greeting->digest != digest_) {
    post_.ground().fail(
        Reason::invalid_input,
        concat("agents ", member_.rank, " and ", packet.from, " came to the team step ", step_name_,
               " by different ways: a routine must make the same calls on every agent"));
    return;
  }
  desks_[packet.from] = greeting->desk;
  hosts_[packet.from] = greeting->host;
  if (packet.from == 0) member_.first_owner = std::uint64_t{greeting->tag} << 32;
  ++greetings_;
}

std::optional<int> Teammates::sort_by_host() {
  std::optional<int> unmapped;
  for (int peer = 0; peer < member_.size; ++peer) {
    desks_[peer].owner = member_.first_owner + peer;
    if (hosts_[peer] != hosts_[member_.rank])
      bases_[peer] = nullptr;
    else if (bases_[peer] == nullptr && !unmapped)
      unmapped = peer;
  }
  return unmapped;
}

}  // namespace tileyard
