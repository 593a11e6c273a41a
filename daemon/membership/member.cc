#include "daemon/membership/member.h"

#include <absl/strings/str_cat.h>

#include "daemon/strand/clocks.h"

namespace tileyard {
namespace {

// An agent that sends heartbeats but reads nothing gets no more pulses than this.
constexpr std::size_t kMaxUnsentPulses = 1024;

}  // namespace

std::string agent_name(const v1::Agent& agent) {
  return absl::StrCat("agent ", agent.id(), " on ", agent.host());
}

void send_shutdown(Rpc& call, const absl::Status& why, bool failure) {
  internal::DaemonMessage message;
  message.mutable_shutdown()->set_reason(why.message());
  message.mutable_shutdown()->set_failure(failure);
  call.write(message);
  call.finish(failure ? why : absl::OkStatus());
}

void send_restart(Rpc& call, const std::string& reason) {
  internal::DaemonMessage message;
  message.mutable_restart()->set_reason(reason);
  call.write(message);
  call.finish(absl::OkStatus());
}

void Member::take_heartbeat(const internal::Heartbeat& heartbeat, AgentLinks& links) {
  description.set_memory_used(heartbeat.load().memory_used());
  description.set_disk_used(heartbeat.load().disk_used());
  description.set_disk_read_bytes(heartbeat.load().disk_read_bytes());
  description.set_disk_written_bytes(heartbeat.load().disk_written_bytes());
  description.set_busy_seconds(heartbeat.load().busy_seconds());
  description.set_tasks(heartbeat.load().tasks());
  description.set_fabric_bytes(heartbeat.load().fabric_bytes());
  if (control->unsent() >= kMaxUnsentPulses) return;
  internal::DaemonMessage message;
  message.mutable_pulse()->set_agent_nanoseconds(heartbeat.agent_nanoseconds());
  message.mutable_pulse()->set_daemon_nanoseconds(steady_nanoseconds());
  if (linked) return links.send(id(), message);
  control->write(message);
  ++early_pulses;
}

void Member::take_ready(const internal::Ready& ready) {
  description.set_state(v1::Agent::READY);
  description.set_provider(ready.route().provider());
  description.set_interface(ready.route().card());
  description.set_shared_memory_peers(ready.shared_memory_peers());
}

}  // namespace tileyard
