// tileyard-daemon: validates and orders what clients submit, and names the arrays. It runs no task.
#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "core/byte_count.h"
#include "core/process_end.h"
#include "core/version.h"
#include "daemon/daemon.h"

namespace tileyard {
namespace {

constexpr int kBadUsage = 2;
constexpr int kMaxAgents = 1 << 16;

void declare_options(CLI::App& app, DaemonOptions& options) {
  Settings& settings = options.settings;
  const auto add_seconds = [&](const std::string& flag, auto& target, double least, const std::string& help) {
    const auto set = [&target, flag, least](double seconds) {
      if (!(seconds >= least && seconds <= 1e9)) throw CLI::ValidationError(flag, "the time is out of range");
      target = Seconds(seconds);
    };
    app.add_option_function<double>(flag, set, help)->type_name("SECONDS");
  };
  app.set_version_flag("--version", std::string("tileyard-daemon ") + kVersion + ", protocol " +
                                        std::to_string(kProtocolVersion));
  app.add_option("--cluster", options.directory, "The cluster directory")->type_name("DIR")->required();
  app.add_option("--agents", settings.agents, "How many agents will join")->check(CLI::Range(1, kMaxAgents));
  auto* describe = app.add_flag("--describe", "Only print what work an earlier cluster has left");
  app.add_flag("--erase", "Only delete that work")->excludes(describe);
  app.add_option("--listen", options.listen,
                 "Where to listen; beyond loopback, with TLS [a free port on loopback]")
      ->type_name("HOST:PORT");
  app.add_option("--provider", settings.provider,
                 "The libfabric provider [the fastest that all agents have]");
  app.add_option("--data-root", settings.data_roots, "A directory under which workflows may name files")
      ->type_name("DIR");
  add_seconds("--patience", settings.patience, 1, "Silence after which an agent is lost; at least 1 [10]");
  add_seconds("--startup-timeout", settings.startup_timeout, 0.001, "How long to wait for the agents [60]");
  add_seconds("--idle-timeout", settings.idle_timeout, 0.001, "Stop after so long without work [never]");
  app.add_option("--token-file", options.token_file, "Take the token from this file [a random one]")
      ->type_name("FILE");
  auto* certificate =
      app.add_option("--tls-cert", options.tls_certificate, "Use TLS with this PEM certificate");
  auto* key = app.add_option("--tls-key", options.tls_key, "The certificate's private key");
  certificate->type_name("FILE")->needs(key);
  key->type_name("FILE")->needs(certificate);
  app.add_option("--metrics-listen", options.metrics_listen, "Serve Prometheus metrics here")
      ->type_name("HOST:PORT");
  app.add_option("--lifeline-fd", options.lifeline, "Stop at the end of this descriptor's input")
      ->type_name("FD");
  auto* temporary =
      app.add_flag("--temporary", options.temporary, "Keep no journal, and remove the directory on stopping");

  auto* no_journal = app.add_flag_callback(
      "--no-journal", [&] { options.journal = false; }, "Keep no journal, spool or checkpoints");
  auto* discard = app.add_flag("--discard", options.discard, "Give up the work that an earlier cluster left");
  const auto add_start = [&](const std::string& flag, Settings::Start start, const std::string& help) {
    return app.add_flag_callback(
                  flag, [&settings, start] { settings.start = start; }, help)
        ->excludes(temporary, no_journal, discard);
  };
  auto* resume = add_start("--resume", Settings::Start::resume,
                           "Go on with its unfinished jobs, which are otherwise paused");
  add_start("--restarted", Settings::Start::restart, "Take over from a daemon that died, with its agents")
      ->excludes(resume);
  add_seconds("--checkpoint-every", settings.checkpoint_every, 0,
              "The time between checkpoints; 0 for none [600]");
  const auto set_budget = [&settings](const std::string& text) {
    const std::optional<std::int64_t> bytes = parse_bytes(text);
    if (!bytes) throw CLI::ValidationError("--spool-budget", "write a size such as 512M or 8G");
    settings.spool_budget = *bytes;
  };
  app.add_option_function<std::string>("--spool-budget", set_budget,
                                       "Disk space for uploads and streamed tasks; 0 keeps none [4G]")
      ->type_name("BYTES");
  app.add_option("--checkpoint-dir", options.checkpoints,
                 "Where checkpoints go; all nodes must see it [in the cluster directory]")
      ->type_name("DIR");
}

void prepare_process() {
  umask(S_IRWXG | S_IRWXO);
  // Each agent has two connections.
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Otherwise each block of a transfer is mapped and faulted in anew, and each thread hoards its own.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_ARENA_MAX, 2);
}

int complain(std::string_view message) {
  std::cerr << "tileyard-daemon: " << message << "\n";
  return kBadUsage;
}

int run(int argc, char** argv) {
  DaemonOptions options;
  CLI::App app("The daemon of a Tileyard cluster, in the foreground. 'tileyard up' starts it for you.",
               "tileyard-daemon");
  declare_options(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error)
                                      : complain(std::string(error.what()) + "; see --help");
  }
  if (options.lifeline != -1 && fcntl(options.lifeline, F_GETFD) < 0)
    return complain("--lifeline-fd names no open descriptor");
  if (options.temporary) options.journal = false;
  prepare_process();
  if (app.count("--describe") > 0) {
    const absl::StatusOr<std::string> text = describe_work(options);
    if (text.ok()) std::cout << *text;
    return text.ok() ? 0 : complain(text.status().message());
  }
  if (app.count("--erase") > 0) {
    const absl::Status status = erase_work(options);
    return status.ok() ? 0 : complain(status.message());
  }
  if (app.count("--agents") == 0) return complain("--agents is required; see --help");
  const absl::Status status = run_daemon(std::move(options));
  return status.ok() ? 0 : complain(status.message());
}

}  // namespace
}  // namespace tileyard

int main(int argc, char** argv) {
  // Slurm's warning may come at any time, and waits until there is a cluster to act on it.
  sigset_t warning;
  sigemptyset(&warning);
  sigaddset(&warning, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &warning, nullptr);
  try {
    tileyard::end_process(tileyard::run(argc, argv));
  } catch (const std::exception& error) {
    tileyard::end_process(tileyard::complain(error.what()));
  }
}
