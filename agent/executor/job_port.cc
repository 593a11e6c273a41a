#include "agent/executor/job_port.h"

#include <cstring>

#include "agent/executor/job.h"
#include "agent/executor/lent_call.h"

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
  return partition().registration_of(data).remote_address_of(data);
}

std::byte* JobPort::map(const Copy& copy) {
  if (copy.owner == resources_.self) return resources_.network.base() + copy.where.address;
  if (transfers.capacity > 0) transfers.add({copy.owner, resources_.self, now(), 0, copy.bytes});
  return resources_.network.mapped(copy.owner, copy.where.address, copy.bytes);
}

void JobPort::transfer(Copy& copy, bool write) {
  const TransferEvent begun{write ? resources_.self : copy.source, write ? copy.source : resources_.self,
                            now(), 0, copy.bytes};
  const bool near = maps(copy.source);  // a relay on this host, or an owner that pages
  const auto done = [this, job = job_.shared_from_this(), &copy, begun, near] {
    TransferEvent event = begun;
    // A trace takes a transfer with no duration to be through shared memory.
    if (!near) event.duration = std::max<Nanoseconds>(now() - begun.start, 1);
    job->post([this, &copy, event, near] {
      if (transfers.capacity > 0) transfers.add(event);
      if (!near) {
        link_rate_ = std::max(
            link_rate_, static_cast<double>(event.bytes) * kSecond / static_cast<double>(event.duration));
      }
      job_.planner().transferred(copy);
    });
  };
  if (near) {
    std::byte* there = resources_.network.mapped(copy.source, copy.at_source.address, copy.bytes);
    std::memcpy(write ? there : copy.data, write ? copy.data : there, copy.bytes);
    return done();
  }
  fabric_bytes += copy.bytes;
  resources_.network.fabric().start({write,
                                     copy.source,
                                     copy.at_source,
                                     {copy.data, static_cast<std::size_t>(copy.bytes)},
                                     &partition().registration_of(copy.data),
                                     done});
}

std::shared_ptr<TileSet> JobPort::create(const Layout& layout) {
  if (job_.planner().pages()) return store().create(layout);
  if (std::shared_ptr<TileSet> tiles = store().create(layout, claim_)) return tiles;
  const Index bytes = layout.bytes_by_agent(resources_.agents)[index_of(resources_.self)];
  return make_room(bytes) ? store().create(layout, claim_) : nullptr;
}

std::byte* JobPort::allocate(Index bytes) {
  std::byte* data = claim_.allocate(bytes);
  return data == nullptr && make_room(bytes) ? claim_.allocate(bytes) : data;
}

bool JobPort::make_room(Index bytes) try {
  if (!claim_.widen_room(bytes)) return false;
  await_store(std::bind_front(&Claim::await_room, &claim_));
  return true;
} catch (const Error&) {
  return false;
}

StoreAnswer JobPort::on_stored(std::function<void()> then) {
  return [&pager = resources_.pager, weak = job_.weak_from_this(),
          then = std::move(then)](const StoreFault* fault) {
    std::optional<Error> error = fault != nullptr ? std::optional(error_of(*fault)) : std::nullopt;
    pager.post([weak, then, error = std::move(error)] {
      const std::shared_ptr<Job> job = weak.lock();
      if (job == nullptr) return;
      if (error) return job->fail_task({error->reason(), error->what()});
      job->post(then);
    });
  };
}

PlannedTask* JobPort::take_spare() { return job_.take_spare(); }

double JobPort::flops_of(const PlannedTask& task) {
  const BoundCall& call = static_cast<const JobTask&>(task).call;
  return can_be_lent(call, resources_.registry) ? TaskHost(job_, call).run(nullptr) : 0;
}

std::string JobPort::describe(const PlannedTask& task) {
  return describe_for_borrower(static_cast<const JobTask&>(task).call);
}

PlannedTask* JobPort::new_borrowed(std::string_view description) {
  JobTask& task = tasks_.take();
  if (take_description(description, resources_.registry, task)) return &task;
  tasks_.give_back(task);
  return nullptr;
}

void JobPort::fail(Trouble trouble, const std::string& message) {
  if (trouble == Trouble::bad_call) {
    job_.flow().fail(Reason::invalid_input, 0, message);
  } else if (trouble == Trouble::diverged) {
    job_.fail({kDiverged, message});
  } else {
    const bool locked = partition().refused_by_fabric();
    job_.fail({Reason::out_of_memory,
               message + (locked ? ", because the fabric will register no more: raise ulimit -l" : "")});
  }
}

}  // namespace tileyard
