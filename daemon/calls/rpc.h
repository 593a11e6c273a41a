#pragma once

#include <absl/status/status.h>
#include <google/protobuf/message_lite.h>

namespace tileyard {

// The daemon's end of one RPC, without gRPC. No method blocks or calls back. Owned by the strand.
class Rpc {
 public:
  virtual ~Rpc() = default;

  // False for a caller with the read-only token.
  virtual bool is_owner() const = 0;
  // Asks for one more message, unless one is asked for already. The first comes unasked.
  virtual void read() = 0;
  // Queues a message. The writer bounds the queue, with `unsent`.
  virtual void write(const google::protobuf::MessageLite& message) = 0;
  virtual std::size_t unsent() const = 0;
  // Ends the call after what is queued. From then on, these methods do nothing.
  virtual void finish(const absl::Status& status) = 0;
};

}  // namespace tileyard
