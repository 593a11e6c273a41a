// libfabric's objects for one reliable endpoint, and the rules that providers differ on.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>

#include <mutex>
#include <optional>

#include "agent/fabric/routes.h"
#include "agent/memory/registration.h"
#include "core/disk/remover.h"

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

  static absl::StatusOr<std::unique_ptr<Endpoint>> open(const FabricOffer& offer, std::size_t peers);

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
  // Some providers cannot wake a sleeper. With those, it returns soon if `traffic_expected`, and else later.
  void wait(int other, int milliseconds, bool traffic_expected);
  bool can_sleep() const { return queue_descriptor_ >= 0; }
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

  explicit Endpoint(const FabricOffer& offer)
      : library_(*offer.library), info_(offer.info), one_call_at_a_time_(offer.one_call_at_a_time) {}
  int open_objects(std::size_t peers);
  int name_shared_file();
  // Holds nothing unless the provider needs it.
  std::unique_lock<std::mutex> lock_calls();

  const Libfabric& library_;
  const std::shared_ptr<fi_info> info_;
  const bool one_call_at_a_time_;
  std::mutex calls_;
  std::optional<Remover> shared_file_;
  Handle<fid_fabric> fabric_;
  Handle<fid_domain> domain_;
  Handle<fid_av> addresses_;
  Handle<fid_cq> queue_;
  Handle<fid_ep> endpoint_;
  int queue_descriptor_ = -1;
  std::vector<fi_addr_t> peers_;
};

}  // namespace tileyard
