#include "core/disk/remover.h"

#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace tileyard {
namespace {

constexpr const char* kRemoveAtEnd = R"(trap "" HUP INT TERM USR1; read -r _; command -p rm -f -- "$0")";

}  // namespace

// If the process cannot be started, the file is still worth having.
Remover::Remover(std::string path, int held) : path_(std::move(path)) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor input(ends[0]);
  pipe_ = Descriptor(ends[1]);

  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_adddup2(&streams, input.number(), STDIN_FILENO);
  ::posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&streams, held >= 0 ? held : STDERR_FILENO, STDOUT_FILENO);
  // In a session of its own, it outlives a kill of our process group.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::string shell = "/bin/sh", option = "-c", script = kRemoveAtEnd;
  const std::array<char*, 5> words = {shell.data(), option.data(), script.data(), path_.data(), nullptr};
  const std::array<char*, 1> environment = {nullptr};
  if (::posix_spawn(&process_, words[0], &streams, &attributes, words.data(), environment.data()) != 0)
    process_ = 0;
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&streams);
}

// The small process goes first: once the name is free, it may be another writer's.
Remover::~Remover() {
  const int cause = errno;
  if (process_ > 0 && ::waitpid(process_, nullptr, WNOHANG) == 0) {
    ::kill(process_, SIGKILL);
    while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  ::unlink(path_.c_str());
  errno = cause;
}

}  // namespace tileyard
