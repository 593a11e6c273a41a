#include "agent/team/transport.h"

namespace tileyard {

void TeamTransport::sort_mail() {
  post_.take(mail_);
  for (void* token : mail_.landed) one_sided_.landed(token);
  for (Packet& packet : mail_.packets) {
    const PacketHead::Kind kind = packet.head.kind;
    if (packet.head.step != post_.step()) continue;
    if (kind == PacketHead::Kind::halted) ++halted_peers_;
    if (halted_) continue;  // the buffers of gets may be gone
    if (kind == PacketHead::Kind::greeting) teammates_.greeted(packet);
    if (kind == PacketHead::Kind::answers) one_sided_.answered(packet);
    if (kind == PacketHead::Kind::letters) channels_.accept(std::move(packet));
  }
  mail_.landed.clear();
  mail_.packets.clear();
}

std::shared_ptr<void> TeamTransport::expose(std::span<const std::byte> memory, ty_pointer& pointer) {
  std::optional<Registration> registration = post_.ground().network.enrol_source(memory);
  if (!registration) {
    fail(Reason::out_of_memory, kCannotRegister);
    return nullptr;
  }
  pointer = {0, 0, std::ssize(memory), 0, registration->remote.address, registration->remote.key};
  ++exposures_;
  return {this, [handle = std::move(registration->handle)](TeamTransport* transport) mutable {
            // If the job is stopping, a peer may still be in the middle of a transfer.
            if (transport->stopping()) transport->halt();
            handle.reset();
            --transport->exposures_;
          }};
}

void TeamTransport::fail(Reason reason, const std::string& message, Index index) {
  const std::string text =
      reason == Reason::failed ? concat("member ", post_.ground().rank, ": ", message) : message;
  task_->host->fail_task(task_, static_cast<std::int32_t>(reason), index, text.c_str());
  halt();
}

// This member's own transfers end first. If it has exposed memory, those of all the others must end too.
void TeamTransport::halt() {
  if (std::exchange(halted_, true)) return;
  const int members = post_.ground().size;
  sleep_until([&] { return one_sided_.transfers() == 0; });
  for (int peer = 0; peer < members; ++peer) post_.send(peer, PacketHead::Kind::halted, 0, {});
  sleep_until([&] { return exposures_ == 0 || halted_peers_ == members; });
}

void TeamTransport::sleep_until(absl::FunctionRef<bool()> done) {
  sort_mail();
  while (!done()) {
    post_.sleep(kNever, false);
    sort_mail();
  }
}

}  // namespace tileyard
