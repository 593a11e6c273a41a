#include "client/cpp/errors.h"

#include <absl/strings/cord.h>

namespace tileyard {
namespace {

constexpr const char* kErrorType = "type.googleapis.com/tileyard.v1.Error";

v1::Error::Reason nearest_reason(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kDataLoss:
      return v1::Error::INVALID_INPUT;
    case absl::StatusCode::kNotFound:
      return v1::Error::NOT_FOUND;
    case absl::StatusCode::kResourceExhausted:
      return v1::Error::OUT_OF_MEMORY;
    case absl::StatusCode::kFailedPrecondition:
      return v1::Error::WRONG_STATE;
    case absl::StatusCode::kCancelled:
      return v1::Error::CANCELLED;
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return v1::Error::CLUSTER_LOST;
    case absl::StatusCode::kUnauthenticated:
      return v1::Error::UNAUTHENTICATED;
    case absl::StatusCode::kPermissionDenied:
      return v1::Error::PERMISSION_DENIED;
    default:
      return v1::Error::FAILED;
  }
}

}  // namespace

absl::Status status_with(absl::StatusCode code, const v1::Error& error) {
  absl::Status status(code, error.message());
  status.SetPayload(kErrorType, absl::Cord(error.SerializeAsString()));
  return status;
}

v1::Error error_of(const absl::Status& status) {
  v1::Error error;
  const std::optional<absl::Cord> payload = status.GetPayload(kErrorType);
  if (payload && error.ParseFromString(std::string(*payload))) return error;
  error.set_reason(nearest_reason(status.code()));
  error.set_message(status.message());
  return error;
}

}  // namespace tileyard
