#include "daemon/calls/failure.h"

#include <utf8_validity.h>

namespace tileyard {
namespace {

constexpr std::string_view kPayload = "type.googleapis.com/tileyard.v1.Error";
constexpr std::size_t kMaxMessageBytes = 8192;

// Cuts between UTF-8 characters, since protobuf refuses half of one.
std::string shortened(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  const std::size_t whole = utf8_range::SpanStructurallyValid(text.substr(0, limit));
  return absl::StrCat(text.substr(0, whole), "...");
}

}  // namespace

absl::Status as_status(v1::Error error) {
  error.set_message(shortened(error.message(), kMaxMessageBytes));
  absl::Status status = absl::UnknownError(error.message());
  status.SetPayload(kPayload, error.SerializeAsCord());
  return status;
}

v1::Error as_error(const absl::Status& status) {
  v1::Error error;
  const auto payload = status.GetPayload(kPayload);
  if (payload.has_value() && error.ParseFromString(std::string(*payload))) return error;
  error.set_reason(absl::IsResourceExhausted(status) ? v1::Error::OUT_OF_MEMORY : v1::Error::INVALID_INPUT);
  error.set_message(status.message());
  return error;
}

absl::Status too_small(const absl::Status& shortage) {
  return failure(v1::Error::OUT_OF_MEMORY, "the agents that remain are too small: ", shortage.message(),
                 "; the checkpoint and the unfinished jobs are kept for 'tileyard up --resume'");
}

absl::Status cannot_resume(const absl::Status& damage) {
  return failure(v1::Error::DATA_LOST, "the checkpoint cannot be resumed: ", damage.message(),
                 "; nothing was changed, so put back the file, or start without --resume to use the rest");
}

std::string in_quotes(std::string_view text) { return absl::StrCat("'", shortened(text, 240), "'"); }

}  // namespace tileyard
