#include "agent/executor/executor.h"

namespace tileyard {

absl::StatusOr<std::unique_ptr<Executor>> Executor::open(const Options& options, const Registry& registry,
                                                         const Topology& topology) {
  std::unique_ptr<Executor> executor(new Executor(options.membership, registry, topology));
  auto network = Network::open({options.fabric, options.membership, options.shared_memory,
                                Partition::address_space_for(options.budget)},
                               {std::bind_front(&Executor::receive, executor.get()), options.lost,
                                std::bind_front(&Executor::receive_packet, executor.get())});
  if (!network.ok()) return network.status();
  executor->network_ = *std::move(network);
  executor->questions_ = std::make_unique<PeerQuestions>(*executor->network_, options.membership.self);
  const auto commit = [&topology](std::span<std::byte> pages) {
    topology.bind(pages);
    Segment::commit(pages, static_cast<int>(topology.numa_domains().size()));
  };
  executor->memory_ = std::make_unique<TileMemory>(
      options.membership.self, executor->network_->partition_range(), options.budget,
      Partition::Hooks{commit, std::bind_front(&Network::enrol, executor->network_.get())}, options.scratch);
  return executor;
}

Executor::~Executor() {
  if (network_) network_->disconnect();
  if (memory_) memory_->stop_disk();  // which may still answer through the pager
}

std::optional<AgentId> Executor::connect(const std::vector<Contact>& contacts) {
  if (const std::optional<AgentId> unreached = network_->connect(contacts)) return unreached;
  pool_ = std::make_unique<Pool>(topology_, network_->doorbell(), network_.get());
  pager_ = std::make_unique<Pager>(*network_);
  questions_->start();
  const std::scoped_lock lock(mutex_);
  note_jobs();
  return std::nullopt;
}

void Executor::note_jobs() {
  network_->expect_traffic(!jobs_.empty());
  questions_->expect_busy_workers(!jobs_.empty());
}

std::shared_ptr<Job> Executor::start(JobSpec spec) {
  const std::uint64_t run = spec.run;
  auto job = std::make_shared<Job>(
      JobResources{self(), agents(), registry_, *memory_, *pager_, *network_, *pool_}, std::move(spec));
  std::vector<std::pair<AgentId, Notice>> early;
  {
    const std::scoped_lock lock(mutex_);
    jobs_[run] = job;
    note_jobs();
    last_run_ = run;
    if (auto found = early_.extract(run)) early = std::move(found.mapped());
  }
  for (const auto& [from, notice] : early) job->receive(from, {&notice, 1});
  pool_->add(job);
  return job;
}

void Executor::retire(std::uint64_t run, absl::FunctionRef<void()> last) {
  std::unique_lock lock(mutex_);
  const auto found = jobs_.extract(run);
  note_jobs();
  lock.unlock();
  if (found.empty()) return;
  found.mapped()->retire(last);
  pool_->remove(*found.mapped());
}

void Executor::receive(AgentId from, std::span<const Notice> notices) {
  while (!notices.empty()) {
    const auto end =
        std::ranges::find_if(notices, [&](const Notice& notice) { return notice.run != notices[0].run; });
    const std::span<const Notice> of_one_job(notices.begin(), end);
    if (const std::shared_ptr<Job> job = find_or_keep(from, of_one_job)) job->receive(from, of_one_job);
    notices = notices.subspan(of_one_job.size());
  }
}

// A team step follows a fence, so its job has started here, unless it has been retired.
void Executor::receive_packet(AgentId from, std::span<const std::byte> packet) {
  if (PeerQuestions::owns(packet)) return questions_->receive(from, packet);
  std::unique_lock lock(mutex_);
  const auto found = jobs_.find(TeamPost::run_of(packet));
  if (found == jobs_.end()) return;
  const std::shared_ptr<Job> job = found->second;
  lock.unlock();
  job->team().deliver(index_of(from), packet);
}

// Notices for a job that has been retired are stragglers of one that was stopped.
std::shared_ptr<Job> Executor::find_or_keep(AgentId from, std::span<const Notice> notices) {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t run = notices[0].run;
  if (const auto found = jobs_.find(run); found != jobs_.end()) return found->second;
  if (run > last_run_) {
    for (const Notice& notice : notices) early_[run].emplace_back(from, notice);
  }
  return nullptr;
}

}  // namespace tileyard
