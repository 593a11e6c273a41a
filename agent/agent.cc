#include "agent/agent.h"

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>
#include <cstring>

#include "agent/description.h"
#include "agent/jobs/data_requests.h"
#include "agent/jobs/job_messages.h"
#include "agent/jobs/job_table.h"
#include "agent/link/daemon_link.h"
#include "agent/memory/host_memory.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

using Message = internal::DaemonMessage;

constexpr Nanoseconds kBeat = 250 * kMillisecond;
constexpr Nanoseconds kLongestIdleGap = 2 * kSecond;
// The daemon judges an agent first, so that a frozen agent is named by the daemon and not taken for a bad
// link.
constexpr Nanoseconds kPeerGrace = 2 * kSecond;
constexpr int kDaemonPatiences = 3;
constexpr int kIdleSecondsBeforeTrim = 5;

// A login node's soft limits reach the compute nodes.
void raise_limits() {
  for (const auto resource : {RLIMIT_MEMLOCK, RLIMIT_NOFILE}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

// The main thread joins and then follows the log. Others send heartbeats, serve data and tidy up.
class Agent {
 public:
  Agent(const AgentOptions& options, const Registry& registry)
      : options_(options), registry_(registry), topology_(options.slot, options.slots, options.cores) {}

  [[noreturn]] void run(const sigset_t& signals) {
    std::thread([this, signals] { tidy_until_signalled(signals); }).detach();
    const std::int64_t budget = register_with_daemon();
    configure(expect(Message::kConfigure).configure(), budget);
    connect(expect(Message::kPeers).peers());
    while (true) {
      Message message = next_message();
      jobs_.load()->handle(message, clock_offset_);
      ++activity_;
    }
  }

 private:
  std::int64_t register_with_daemon() {
    const ClusterAccess access = need(read_cluster_access(options_.cluster, options_.address));
    daemon_address_ = access.address;
    internal::AgentMessage message;
    *message.mutable_registration() = describe_agent(options_, registry_, topology_, access.address);
    if (message.registration().providers().empty()) {
      need(find_fabric(
          {options_.provider.empty() ? "tcp" : options_.provider, options_.interface, access.address}));
    }
    const std::int64_t budget = message.registration().agent().memory();
    link_ = need(DaemonLink::open(access, std::chrono::seconds(20)));
    link_.load()->send(std::move(message));
    return budget;
  }

  void configure(const internal::Configure& configuration, std::int64_t budget) {
    const auto patience = static_cast<Nanoseconds>(configuration.patience_seconds() * kSecond);
    std::thread([this, patience] { send_heartbeats(patience); }).detach();
    open_log(configuration.id());
    if (budget > host_memory_limit()) {
      fail(concat("--memory ", format_bytes(static_cast<double>(budget)), " is more than the ",
                  format_bytes(static_cast<double>(host_memory_limit())),
                  " that this host or allocation has"));
    }
    Executor::Options options{
        {configuration.provider(), options_.interface, daemon_address_, options_.strict_registration},
        {AgentId{configuration.id()}, configuration.agents(), {}, patience + kPeerGrace},
        !options_.no_shared_memory,
        budget,
        [this](AgentId peer, const std::string& why) { report_fault(why, peer); }};
    const std::string& secret = configuration.secret();
    if (secret.size() != options.membership.secret.size()) fail("the daemon sent no cluster secret");
    std::memcpy(options.membership.secret.data(), secret.data(), secret.size());
    executor_ = need(Executor::open(options, registry_, topology_));
    setting_.emplace(functions_of(registry_),
                     DataRoots({configuration.data_roots().begin(), configuration.data_roots().end()}),
                     digest_of(secret).substr(0, 12));
    std::thread([this, id = configuration.id()] {
      link_.load()->serve_data(id, std::bind_front(&Agent::serve_data, this));
      report_fault("its data connection to the daemon broke", std::nullopt);
    }).detach();

    if (configuration.provider() == "tcp" && !rdma_devices().empty()) {
      spdlog::warn("this host has RDMA hardware, but the cluster uses tcp: see `tileyard doctor`");
    }

    const Contact contact = executor_->contact();
    internal::AgentMessage message;
    message.mutable_contact()->set_fabric_address(contact.fabric_address);
    message.mutable_contact()->set_shared_memory(contact.shared_memory);
    link_.load()->send(std::move(message));
    spdlog::info("agent {} of {}: {} cores, {}, provider {} on {}", configuration.id(),
                 configuration.agents(), topology_.workers(), format_bytes(static_cast<double>(budget)),
                 configuration.provider(), executor_->network().fabric().interface());
  }

  void connect(const internal::Peers& peers) {
    std::vector<Contact> contacts;
    for (const internal::Contact& contact : peers.contacts())
      contacts.push_back({contact.fabric_address(), contact.shared_memory()});
    std::optional<AgentId> unreached;
    if (const absl::Status status = executor_->connect(contacts, unreached); !status.ok())
      fail(std::string(status.message()), unreached);
    jobs_ = new JobTable(*executor_, *std::move(setting_), std::bind_front(&DaemonLink::send, link_.load()));
    internal::AgentMessage message;
    message.mutable_ready()->set_interface(executor_->network().fabric().interface());
    message.mutable_ready()->set_shared_memory_peers(executor_->network().mapped_peers());
    link_.load()->send(std::move(message));
    spdlog::info("ready, with {} peers through shared memory", executor_->network().mapped_peers());
  }

  // Counts the message before as taken, and deals with pulses and the end itself.
  Message next_message() {
    for (Message message;;) {
      taken_ = received_.load();
      taken_.notify_all();
      if (const absl::Status status = link_.load()->receive(message); !status.ok()) exit(1, status.message());
      ++received_;
      if (message.has_shutdown()) exit(message.shutdown().failure() ? 1 : 0, message.shutdown().reason());
      if (!message.has_pulse()) return message;
      // The quickest round trip bounds the error best. The bound ages, since clocks drift.
      const Nanoseconds round_trip = now() - message.pulse().agent_nanoseconds();
      if (round_trip > (best_round_trip_ += 10 * kMicrosecond)) continue;
      best_round_trip_ = round_trip;
      clock_offset_ =
          message.pulse().agent_nanoseconds() + round_trip / 2 - message.pulse().daemon_nanoseconds();
      // Within that error the two clocks may be one, as they are on one host.
      if (std::abs(clock_offset_) <= round_trip / 2 + 1) clock_offset_ = 0;
    }
  }

  Message expect(Message::KindCase kind) {
    Message message = next_message();
    if (message.kind_case() != kind) fail("the daemon does not follow this release's protocol");
    return message;
  }

  internal::DataReply serve_data(const internal::DataRequest& request) {
    for (std::int64_t taken = taken_; taken < request.sync(); taken = taken_) taken_.wait(taken);
    internal::DataReply reply = serve(request, *executor_);
    ++activity_;
    return reply;
  }

  // Each beat while there is work or news, and otherwise just often enough. Silence is counted in beats, so a
  // pause of this process does not count.
  [[noreturn]] void send_heartbeats(Nanoseconds patience) {
    Nanoseconds silence = 0;
    Nanoseconds gap = kLongestIdleGap;
    for (std::int64_t heard = 0, told = 0;; gap += kBeat, silence += kBeat) {
      JobTable* jobs = jobs_;
      if (jobs != nullptr && !jobs->empty()) ++activity_;
      const std::int64_t activity = activity_;
      if (std::exchange(told, activity) != activity || gap >= std::min(patience / 4, kLongestIdleGap)) {
        gap = 0;
        for (internal::Heartbeat& part :
             jobs != nullptr ? jobs->heartbeats() : std::vector<internal::Heartbeat>(1)) {
          internal::AgentMessage message;
          part.set_agent_nanoseconds(now());
          *message.mutable_heartbeat() = std::move(part);
          link_.load()->send(std::move(message));
        }
      }
      std::this_thread::sleep_for(std::chrono::nanoseconds(kBeat));
      const std::int64_t received = received_;
      if (std::exchange(heard, received) != received) silence = 0;
      if (silence > kDaemonPatiences * patience + kPeerGrace) {
        exit(1, concat("the daemon has not answered for ", silence / kSecond, " s"));
      }
    }
  }

  [[noreturn]] void tidy_until_signalled(const sigset_t& signals) {
    const timespec interval{kIdleSecondsBeforeTrim, 0};
    for (std::int64_t seen = 0;;) {
      if (sigtimedwait(&signals, nullptr, &interval) > 0) {
        // Slurm signals the daemon and the agents at once, and clients should hear the real cause from
        // either.
        if (const char* job = std::getenv("SLURM_JOB_ID"); job != nullptr && link_ != nullptr) {
          report_fault(
              concat("it got SIGTERM, as when Slurm job ", job, " is cancelled or reaches its time limit"),
              std::nullopt);
          std::this_thread::sleep_for(
              std::chrono::seconds(1));  // the daemon's answer usually ends the process sooner
        }
        exit(0, "it was told to stop by a signal");
      }
      const bool idle = std::exchange(seen, activity_.load()) == seen;
      if (idle && jobs_ != nullptr && jobs_.load()->empty()) executor_->partition().trim();
    }
  }

  void open_log(std::int32_t id) {
    try {
      spdlog::set_default_logger(
          spdlog::basic_logger_mt("agent", concat(options_.cluster, "/agent-", id, ".log")));
      spdlog::flush_on(spdlog::level::info);
    } catch (const spdlog::spdlog_ex& error) {
      spdlog::warn("logging here instead: {}", error.what());
    }
    logging_ = true;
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
    link_.load()->send(std::move(message));
    if (peer) spdlog::error("lost agent {}: {}", index_of(*peer), why);
  }

  // On the main thread. Only the daemon's answer shows that it has read the cause.
  [[noreturn]] void fail(const std::string& why, std::optional<AgentId> peer = std::nullopt) {
    if (link_ != nullptr) {
      report_fault(why, peer);
      for (Message message; link_.load()->receive(message).ok() && !message.has_shutdown();) ++received_;
    }
    exit(1, peer ? concat("cannot reach agent ", index_of(*peer), ": ", why) : why);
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
  std::string daemon_address_;
  std::optional<WorkflowSetting> setting_;
  std::unique_ptr<Executor> executor_;
  std::atomic<DaemonLink*> link_{nullptr};
  std::atomic<JobTable*> jobs_{nullptr};
  std::atomic<bool> logging_{false};
  std::atomic<std::int64_t> received_{0};
  std::atomic<std::int64_t> taken_{0};
  std::atomic<std::int64_t> activity_{0};
  Nanoseconds best_round_trip_ = 60 * kSecond;
  Nanoseconds clock_offset_ = 0;
};

}  // namespace

void run_agent(const AgentOptions& options, const Registry& registry) {
  raise_limits();
  (void)std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Agent(options, registry).run(signals);
}

}  // namespace tileyard
