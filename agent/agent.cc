#include "agent/agent.h"

#include <spdlog/spdlog.h>

#include <cstring>

#include "agent/description.h"
#include "agent/jobs/data_requests.h"
#include "agent/jobs/job_messages.h"
#include "agent/jobs/job_table.h"
#include "agent/link/daemon_clock.h"
#include "agent/link/daemon_line.h"
#include "agent/link/heartbeat_pace.h"
#include "agent/memory/host_memory.h"
#include "agent/process_setup.h"
#include "core/byte_count.h"
#include "core/sha256.h"

namespace tileyard {
namespace {

using Message = internal::DaemonMessage;

constexpr const char* kOtherProtocol = "the daemon does not follow this release's protocol";
// The daemon judges an agent first, so that a frozen agent is named by the daemon and not taken for a bad
// link.
constexpr Nanoseconds kPeerGrace = 2 * kSecond;
constexpr int kDaemonPatiences = 3;
constexpr int kIdleSecondsBeforeTrim = 5;

// The main thread joins and then follows the log. Others send heartbeats, serve data and tidy up.
class Agent {
 public:
  Agent(const AgentOptions& options, const Registry& registry, Inheritance inheritance)
      : options_(options),
        registry_(registry),
        topology_(options.slot, options.slots, options.cores),
        scratch_(choose_scratch(options.scratch, options.disk, options.cluster, options.slots)),
        inheritance_(std::move(inheritance)) {}

  [[noreturn]] void run() {
    std::thread([this] { tidy_until_signalled(); }).detach();
    register_with_daemon();
    for (Message message;;) {
      if (const absl::Status status = line_.link()->receive(message); !status.ok()) {
        follow_to_next_daemon(status);
        continue;
      }
      ++received_;
      take(message);
    }
  }

 private:
  void take(Message& message) {
    switch (message.kind_case()) {
      case Message::kPulse:
        return clock_.observe(message.pulse().agent_nanoseconds(), message.pulse().daemon_nanoseconds());
      case Message::kShutdown:
        exit(message.shutdown().failure() ? 1 : 0, message.shutdown().reason());
      case Message::kRestart:
        start_afresh(message.restart().reason());
      case Message::kConfigure:
        return configure(message.configure());
      case Message::kPeers:
        // A peer may be dead by now, and the daemon's Restart must not wait for that to show.
        return std::thread([this, peers = message.peers()] { connect(peers); }).detach();
      case Message::kRejoined:
        return rejoin();
      default:
        if (jobs_ == nullptr) fail(kOtherProtocol);
        jobs_.load()->handle(message, clock_.offset());
        ++activity_;
    }
  }

  void register_with_daemon() {
    const absl::Status status = line_.open(inheritance_.daemon_patience, [&](const std::string& address) {
      if (daemon_address_.empty()) describe(address);
      return registration_;
    });
    if (!status.ok()) exit(1, status.message());
  }

  void describe(const std::string& daemon_address) {
    daemon_address_ = daemon_address;
    registration_ = describe_agent(options_, registry_, topology_);
    if (scratch_.ok()) {
      registration_.mutable_agent()->set_scratch(printable(scratch_->directory));
      registration_.mutable_agent()->set_disk(scratch_->budget);
    }
    registration_.set_identity(inheritance_.identity);
    if (const std::optional<Inheritance::Crash>& crash = inheritance_.crash) {
      registration_.mutable_crash()->set_job(crash->job);
      registration_.mutable_crash()->set_task(printable(crash->kernel));
      registration_.mutable_crash()->set_message(printable(crash->message));
    }
  }

  // The workers go on meanwhile.
  void follow_to_next_daemon(const absl::Status& why) {
    if (!absl::IsUnavailable(why) || inheritance_.daemon_patience == 0) exit(1, why.message());
    if (executor_ && jobs_ == nullptr) start_afresh(std::string(why.message()));
    spdlog::warn("{}; waiting for it to come back", why.message());
    line_.close();
    if (JobTable* jobs = jobs_) {
      const std::optional<internal::Standing> left = jobs->leave();
      if (!left) start_afresh("the daemon went away while arrays were going to or from the disk");
      internal::Standing& standing = *registration_.mutable_standing() = *left;
      standing.set_epoch(epoch_);
      standing.set_id(index_of(executor_->self()));
      *standing.mutable_ready() = readiness();
    }
    register_with_daemon();
  }

  void rejoin() {
    if (jobs_ == nullptr) fail(kOtherProtocol);
    line_.welcomed();
    clock_ = {};
    serve_data();
    jobs_.load()->rejoin();
    ++activity_;
    spdlog::info("the daemon is back");
  }

  void serve_data() {
    line_.link()->serve_data(index_of(executor_->self()), [this](const internal::DataRequest& request) {
      internal::DataReply reply = serve(request, *executor_);
      ++activity_;
      return reply;
    });
  }

  void configure(const internal::Configure& configuration) {
    if (executor_) fail(kOtherProtocol);
    const std::int64_t budget = registration_.agent().memory();
    registration_.clear_crash();
    epoch_ = configuration.epoch();
    line_.welcomed();
    inheritance_.daemon_patience =
        configuration.journalled() ? kDaemonPatiences * configuration.patience_seconds() : 0;
    bequeath(inheritance_);
    const auto patience = static_cast<Nanoseconds>(configuration.patience_seconds() * kSecond);
    std::thread([this, agents = configuration.agents(), patience] {
      send_heartbeats(agents, patience);
    }).detach();
    log_to_file(concat(options_.cluster, "/agent-", configuration.id(), ".log"));
    logging_ = true;
    if (budget > host_memory_limit()) {
      fail(concat("--memory ", format_bytes(static_cast<double>(budget)), " is more than the ",
                  format_bytes(static_cast<double>(host_memory_limit())),
                  " that this host or allocation has"));
    }
    FabricOptions fabric = fabric_options(options_, topology_);
    fabric.provider = configuration.provider();
    fabric.daemon_address = daemon_address_;
    fabric.first_route = configuration.first_route();
    fabric.last_route = configuration.last_route();
    Executor::Options options{
        fabric,
        {AgentId{configuration.id()}, configuration.agents(), {}, patience + kPeerGrace},
        !options_.no_shared_memory,
        budget,
        [this](AgentId peer, const std::string& why) { report_fault(why, peer); },
        need(scratch_)};
    const std::string& secret = configuration.secret();
    if (secret.size() != options.membership.secret.size()) fail("the daemon sent no cluster secret");
    std::memcpy(options.membership.secret.data(), secret.data(), secret.size());
    executor_ = need(Executor::open(options, registry_, topology_));
    setting_.emplace(functions_of(registry_),
                     DataRoots({configuration.data_roots().begin(), configuration.data_roots().end()}),
                     sha256_of(configuration.cluster()).substr(0, 12), epoch_, configuration.journalled(),
                     topology_.workers());
    serve_data();

    const Contact contact = executor_->contact();
    internal::AgentMessage message;
    message.mutable_contact()->set_fabric_address(contact.fabric_address);
    message.mutable_contact()->set_shared_memory(contact.shared_memory);
    message.mutable_contact()->set_memory_domain(contact.memory_domain);
    *message.mutable_contact()->mutable_route() = route();
    line_.send(std::move(message));
    spdlog::info("agent {} of {}: {} cores, {}, over {}", configuration.id(), configuration.agents(),
                 topology_.workers(), format_bytes(static_cast<double>(budget)), route_name());
  }

  internal::Route route() const {
    const Route& own = executor_->network().route();
    internal::Route message;
    message.set_number(own.number);
    message.set_next(own.next);
    message.set_provider(own.provider);
    message.set_card(own.card);
    for (const std::string& loss : own.losses) message.add_losses(printable(loss));
    return message;
  }

  std::string route_name() const {
    const Route& route = executor_->network().route();
    return route.number == kSharedMemoryRoute ? "shared memory" : concat(route.provider, " on ", route.card);
  }

  void connect(const internal::Peers& peers) {
    std::vector<Contact> contacts;
    for (const internal::Contact& contact : peers.contacts())
      contacts.push_back({contact.fabric_address(), contact.shared_memory(), contact.memory_domain()});
    if (const std::optional<AgentId> unreached = executor_->connect(contacts))
      return report_fault("no greeting came over " + route_name(), unreached);
    outlive_crashes();
    jobs_ = new JobTable(*executor_, *std::move(setting_), std::bind_front(&DaemonLine::send, &line_));
    internal::AgentMessage message;
    *message.mutable_ready() = readiness();
    line_.send(std::move(message));
    spdlog::info("ready, with {} peers through shared memory", executor_->network().mapped_peers());
  }

  internal::Ready readiness() const {
    internal::Ready ready;
    *ready.mutable_route() = route();
    ready.set_shared_memory_peers(executor_->network().mapped_peers());
    return ready;
  }

  [[noreturn]] void send_heartbeats(std::int32_t agents, Nanoseconds patience) {
    for (HeartbeatPace pace(agents, patience);;) {
      JobTable* jobs = jobs_;
      if (jobs != nullptr && !jobs->empty()) ++activity_;
      if (pace.take_turn(activity_)) {
        for (internal::Heartbeat& part :
             jobs != nullptr ? jobs->heartbeats() : std::vector<internal::Heartbeat>(1)) {
          internal::AgentMessage message;
          part.set_agent_nanoseconds(now());
          *message.mutable_heartbeat() = std::move(part);
          line_.send(std::move(message));
        }
      }
      std::this_thread::sleep_for(std::chrono::nanoseconds(HeartbeatPace::kBeat));
      const Nanoseconds silence = pace.end_beat(received_);
      if (silence > kDaemonPatiences * patience + kPeerGrace) {
        exit(1, concat("the daemon has not answered for ", silence / kSecond, " s"));
      }
    }
  }

  [[noreturn]] void tidy_until_signalled() {
    for (std::int64_t seen = 0;;) {
      if (await_stop_signal(kIdleSecondsBeforeTrim)) {
        // Slurm signals the daemon and the agents at once, and clients should hear the real cause from
        // either.
        if (const char* job = std::getenv("SLURM_JOB_ID"); job != nullptr && logging_) {
          report_fault(
              concat("it got SIGTERM, as when Slurm job ", job, " is cancelled or reaches its time limit"),
              std::nullopt);
          std::this_thread::sleep_for(
              std::chrono::seconds(1));  // the daemon's answer usually ends the process sooner
        }
        exit(0, "it was told to stop by a signal");
      }
      const bool idle = std::exchange(seen, activity_.load()) == seen;
      if (idle && jobs_ != nullptr && jobs_.load()->empty()) executor_->memory().trim();
    }
  }

  template <class T>
  T need(absl::StatusOr<T> result) {
    if (!result.ok()) fail(std::string(result.status().message()));
    return *std::move(result);
  }

  void report_fault(const std::string& why, std::optional<AgentId> peer) {
    internal::AgentMessage message;
    message.mutable_fault()->set_message(printable(why));
    if (peer) message.mutable_fault()->set_peer(index_of(*peer));
    line_.send(std::move(message));
    if (peer) spdlog::error("lost agent {}: {}", index_of(*peer), why);
  }

  // On the main thread. Only the daemon's answer shows that it has read the cause.
  [[noreturn]] void fail(const std::string& why) {
    if (line_.link() != nullptr) {
      report_fault(why, std::nullopt);
      for (Message message;
           line_.link()->receive(message).ok() && !message.has_shutdown() && !message.has_restart();)
        ++received_;
    }
    exit(1, why);
  }

  [[noreturn]] void start_afresh(const std::string& why) {
    if (JobTable* jobs = jobs_) jobs->remove_unfinished_files();
    if (logging_) spdlog::info("starting afresh: {}", why);
    (void)std::fflush(stdout);
    restart();
  }

  [[noreturn]] void exit(int code, std::string_view why) {
    if (JobTable* jobs = jobs_) jobs->remove_unfinished_files();
    if (logging_) spdlog::log(code == 0 ? spdlog::level::info : spdlog::level::err, "exiting: {}", why);
    if (code != 0) (void)std::fputs(concat("tileyard-agent: ", why, "\n").c_str(), stderr);
    (void)std::fflush(nullptr);
    _exit(code);
  }

  const AgentOptions& options_;
  const Registry& registry_;
  const Topology topology_;
  const absl::StatusOr<Scratch> scratch_;
  Inheritance inheritance_;
  internal::Register registration_;
  std::string daemon_address_;
  std::int64_t epoch_ = 0;
  DaemonLine line_{options_.cluster, options_.address};
  DaemonClock clock_;
  std::optional<WorkflowSetting> setting_;
  std::unique_ptr<Executor> executor_;
  std::atomic<JobTable*> jobs_{nullptr};
  std::atomic<bool> logging_{false};
  std::atomic<std::int64_t> received_{0};
  std::atomic<std::int64_t> activity_{0};
};

}  // namespace

void run_agent(const AgentOptions& options, const Registry& registry, Inheritance inheritance) {
  set_up_process();
  Agent(options, registry, std::move(inheritance)).run();
}

}  // namespace tileyard
