// How a command fails: it throws a Failure, and `main` prints it and exits with its code.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/str_cat.h>

#include <cstdint>
#include <exception>
#include <string>
#include <utility>

#include "client/cli/terminal/json.h"

namespace tileyard {
namespace v1 {
class Error;
}

enum class Exit : std::uint8_t { done, job_failed, bad_input, no_cluster };

class Failure : public std::exception {
 public:
  // `reason` is a v1::Error::Reason in lower case. `message` gives the cause and the place.
  Failure(Exit exit, std::string reason, std::string message)
      : exit(exit), reason(std::move(reason)), message(std::move(message)) {}
  // `started` is whether the error is that of a job that had begun to run.
  static Failure from(const v1::Error& error, bool started = false);
  static Failure from(const absl::Status& status);

  const char* what() const noexcept override { return message.c_str(); }
  // The message and the remedy, as they are printed.
  std::string sentence() const;
  // The member `error` of what --json prints.
  JsonObject to_json() const;

  Exit exit;
  std::string reason;
  std::string message;
  // The routine needs a symmetric or Hermitian matrix, and was given another.
  bool not_symmetric = false;
  // What to do about it, as a sentence, if the message does not say so itself.
  std::string remedy;
  // Further members of the error's JSON object.
  JsonObject place;
  // What --json prints beside the error, such as the job that failed.
  JsonObject context;
};

template <class... Parts>
Failure bad_input(const Parts&... parts) {
  return {Exit::bad_input, "invalid_input", absl::StrCat(parts...)};
}

template <class... Parts>
Failure no_cluster(const Parts&... parts) {
  return {Exit::no_cluster, "cluster_lost", absl::StrCat(parts...)};
}

// Throw unless all is well. `must` is for the cluster's answers, and `must_accept` for the user's files,
// whose every fault is bad input.
inline void must(const absl::Status& status) {
  if (!status.ok()) throw Failure::from(status);
}
inline void must_accept(const absl::Status& status) {
  if (!status.ok()) throw bad_input(status.message());
}
template <class T>
T must(absl::StatusOr<T> result) {
  must(result.status());
  return *std::move(result);
}
template <class T>
T must_accept(absl::StatusOr<T> result) {
  must_accept(result.status());
  return *std::move(result);
}

}  // namespace tileyard
