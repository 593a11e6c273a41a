// libfabric's objects for one reliable endpoint, and the rules that providers differ on.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>

#include <atomic>
#include <optional>

#include "agent/fabric/provider.h"
#include "agent/memory/registration.h"

namespace tileyard {

// What the provider may scribble on while an operation is under way. It comes first in each operation.
using OperationContext = fi_context2;

// Any thread may register memory, and one may be in `wait`. One thread at a time does all the rest.
class Endpoint {
 public:
  struct Completion {
    OperationContext* context;
    std::size_t received;
    std::string error;  // empty on success
  };
  enum class Posted : std::uint8_t { yes, try_again, failed };

  static absl::StatusOr<std::unique_ptr<Endpoint>> open(const FabricOptions& options, std::size_t peers);

  std::string address() const;
  std::string interface() const { return info_->domain_attr->name; }
  std::size_t largest_transfer() const { return info_->ep_attr->max_msg_size; }
  // Peers are numbered in the order in which they are added.
  bool add_peer(const std::string& address);
  // `remote` lets peers read and write it. Registrations must end before this object does.
  std::optional<Registration> enrol(std::span<std::byte> memory, bool remote);

  // Each buffer lies within its registration, and stays until the operation completes.
  Posted receive(std::span<std::byte> buffer, const Registration& registration, OperationContext& context);
  // A `confirmed` send completes when the peer has it, and any other when the buffer is free.
  Posted send(int peer, std::span<std::byte> buffer, const Registration& registration, bool confirmed,
              OperationContext& context);
  // A write completes only once its bytes are in the peer's memory.
  Posted transfer(bool write, int peer, RemoteAddress remote, std::span<std::byte> buffer,
                  const Registration& registration, OperationContext& context);

  // Makes progress, and appends what has completed.
  void poll(std::vector<Completion>& completions);
  // Sleeps until there may be progress to make, `other` is readable, or the time has passed (-1 for never).
  void wait(int other, int milliseconds);
  // Ends all operations, after which their buffers are free.
  void shut_down() { endpoint_.reset(); }

 private:
  struct Close {
    template <class T>
    void operator()(T* object) const {
      fi_close(&object->fid);
    }
  };
  template <class T>
  using Handle = std::unique_ptr<T, Close>;

  Endpoint() = default;
  int open_objects(std::size_t peers);

  FabricInfo info_;
  Handle<fid_fabric> fabric_;
  Handle<fid_domain> domain_;
  Handle<fid_av> addresses_;
  Handle<fid_cq> queue_;
  Handle<fid_ep> endpoint_;
  int queue_descriptor_ = -1;
  std::vector<fi_addr_t> peers_;
};

}  // namespace tileyard
