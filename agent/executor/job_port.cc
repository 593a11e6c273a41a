#include "agent/executor/job_port.h"

#include "agent/executor/job.h"

namespace tileyard {

PlannedTask* JobPort::new_task(bool grant) {
  JobTask& task = tasks_.take();
  const std::optional<std::string> fault = grant ? std::nullopt : task.call.bind(*submitting);
  if (!fault) return &task;
  tasks_.give_back(task);
  fail(Trouble::bad_call, *fault);
  return nullptr;
}

void JobPort::send(AgentId to, const Notice& notice) {
  std::vector<Notice>& outbox = outboxes_[index_of(to)];
  if (outbox.empty()) addressees_.push_back(to);
  outbox.emplace_back(notice).run = run_;
  ++notices_sent;
}

void JobPort::flush() {
  for (const AgentId to : addressees_) {
    resources_.network.send(to, outboxes_[index_of(to)]);
    outboxes_[index_of(to)].clear();
  }
  addressees_.clear();
}

RemoteAddress JobPort::expose(AgentId peer, std::byte* data) {
  if (resources_.network.mapped_by(peer)) return {resources_.network.offset_of(data)};
  return resources_.partition.registration_of(data).remote_address_of(data);
}

std::byte* JobPort::map(const Copy& copy) {
  if (transfers.capacity > 0) transfers.add({copy.owner, resources_.self, now(), 0, copy.bytes});
  return resources_.network.mapped(copy.owner, copy.where.address, copy.bytes);
}

void JobPort::transfer(Copy& copy, bool write) {
  fabric_bytes += copy.bytes;
  const TransferEvent begun{write ? resources_.self : copy.owner, write ? copy.owner : resources_.self, now(),
                            0, copy.bytes};
  const auto done = [this, job = job_.shared_from_this(), &copy, begun] {
    TransferEvent event = begun;
    event.duration = now() - begun.start;
    job->post([this, &copy, event] {
      if (transfers.capacity > 0) transfers.add(event);
      job_.planner().transferred(copy);
    });
  };
  resources_.network.fabric().start({write,
                                     copy.owner,
                                     copy.where,
                                     {copy.data, static_cast<std::size_t>(copy.bytes)},
                                     &resources_.partition.registration_of(copy.data),
                                     done});
}

void JobPort::fail(Trouble trouble, const std::string& message) {
  if (trouble == Trouble::bad_call) {
    job_.flow().fail(Reason::invalid_input, 0, message);
  } else if (trouble == Trouble::diverged) {
    job_.fail({kDiverged, message});
  } else {
    const bool locked = resources_.partition.refused_by_fabric();
    job_.fail({Reason::out_of_memory,
               message + (locked ? ", because the fabric will register no more: raise ulimit -l" : "")});
  }
}

}  // namespace tileyard
