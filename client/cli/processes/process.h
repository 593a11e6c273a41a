// Starting other programs, and seeing to it that they end.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/disk/descriptor.h"

namespace tileyard {

struct ProcessSpec {
  // The first is the program: a path, or a name to find in PATH.
  std::vector<std::string> words;
  // "NAME=VALUE", over this process's environment.
  std::vector<std::string> environment;
  // A background process gets a session of its own, /dev/null for streams that are not given, and no other
  // descriptor of ours.
  bool background = true;
  int input = -1;
  int output = -1;
  int errors = -1;
  // The signal that it gets when this process dies, if any.
  int orphan_signal = 0;
};

// A process on this machine, which is never mistaken for a later one with the same id. The main thread owns
// it.
class Process {
 public:
  // Throws a Failure if the program cannot be run.
  static Process start(const ProcessSpec& spec);
  // With both output streams appended to `log_path`, which `last_words` then reads.
  static Process start_logged(ProcessSpec spec, const std::string& log_path);
  static Process self();
  // One that another run of this program started.
  Process(pid_t pid, std::string birth) : pid_(pid), birth_(std::move(birth)) {}

  pid_t pid() const { return pid_; }
  // Its start time, as the kernel counts it.
  const std::string& birth() const { return birth_; }

  bool running();
  // Does nothing once it has ended.
  void signal(int number);
  // Only for a child. Returns its exit code, or 128 and the signal that ended it.
  int wait();
  // Why a child that has ended did so: its last line of output, or else its exit code or signal.
  std::string last_words() const;

 private:
  pid_t pid_;
  std::string birth_;
  bool child_ = false;
  std::optional<int> status_;
  Descriptor log_;
};

// Wakes the processes if they are frozen, gives them `grace` to end by themselves, and then kills them.
void end_processes(std::vector<Process>& processes, std::chrono::milliseconds grace);

// The path of a program that lies beside this one, such as "tileyard-agent".
std::string sibling_program(const std::string& name);

// The last line of a file that is not blank.
std::string last_line(int descriptor);

}  // namespace tileyard
