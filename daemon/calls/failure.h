// Inside the daemon a failure is an absl::Status that carries the API's Error.
#pragma once

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>
#include <tileyard/v1/error.pb.h>

namespace tileyard {

// Cuts an overlong message.
absl::Status as_status(v1::Error error);
// A status from core/, which carries no Error, is the fault of the input.
v1::Error as_error(const absl::Status& status);

template <class... Parts>
[[gnu::cold]] absl::Status failure(v1::Error::Reason reason, const Parts&... parts) {
  v1::Error error;
  error.set_reason(reason);
  error.set_message(absl::StrCat(parts...));
  return as_status(std::move(error));
}

template <class... Parts>
absl::Status bad_input(const Parts&... parts) {
  return failure(v1::Error::INVALID_INPUT, parts...);
}

template <class... Parts>
absl::Status cluster_lost_error(const Parts&... parts) {
  return failure(v1::Error::CLUSTER_LOST, parts...);
}

// Why the cluster stops with its journal as it is: `shortage` kept it from recovering, or --resume met
// `damage`.
absl::Status too_small(const absl::Status& shortage);
absl::Status cannot_resume(const absl::Status& damage);

// A client's text, in quotes and short enough for a message.
std::string in_quotes(std::string_view text);

}  // namespace tileyard
