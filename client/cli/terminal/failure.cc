#include "client/cli/terminal/failure.h"

#include <absl/strings/ascii.h>

#include "client/cpp/errors.h"

namespace tileyard {
namespace {

Exit exit_for(v1::Error::Reason reason, bool started) {
  switch (reason) {
    case v1::Error::INVALID_INPUT:
    case v1::Error::NOT_FOUND:
    case v1::Error::WRONG_STATE:
    case v1::Error::PERMISSION_DENIED:
      return Exit::bad_input;
    case v1::Error::OUT_OF_MEMORY:
    case v1::Error::LIMIT_EXCEEDED:
      return started ? Exit::job_failed : Exit::bad_input;
    case v1::Error::CLUSTER_LOST:
    case v1::Error::UNAUTHENTICATED:
      return Exit::no_cluster;
    default:
      return Exit::job_failed;
  }
}

}  // namespace

Failure Failure::from(const v1::Error& error, bool started) {
  Failure failure(exit_for(error.reason(), started),
                  absl::AsciiStrToLower(v1::Error::Reason_Name(error.reason())), error.message());
  failure.not_symmetric = error.cause() == v1::Error::NOT_SYMMETRIC;
  if (error.index() != 0) failure.place.set("index", error.index());
  if (!error.task().empty()) failure.place.set("task", error.task());
  if (error.line() != 0) failure.place.set("line", error.line());
  if (error.job() != 0) failure.place.set("job", error.job());
  return failure;
}

Failure Failure::from(const absl::Status& status) { return from(error_of(status)); }

std::string Failure::sentence() const {
  std::string text(absl::StripTrailingAsciiWhitespace(what()));
  if (!text.ends_with('.') && !text.ends_with('?')) text += '.';
  return remedy.empty() ? text : absl::StrCat(text, " ", remedy);
}

JsonObject Failure::to_json() const {
  JsonObject error = place;
  error.set("reason", reason);
  error.set("message", sentence());
  return error;
}

}  // namespace tileyard
