#include "agent/fabric/endpoint.h"

#include <absl/strings/str_cat.h>
#include <poll.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sys/random.h>

#include <array>
#include <bit>

#include "core/check.h"

namespace tileyard {
namespace {

// Without a wait descriptor, as on efa, the queue is polled this often.
constexpr timespec kBusyPollInterval{0, 50'000};
constexpr timespec kIdlePollInterval{0, 100'000'000};

// rxm passes only the second on to verbs.
constexpr std::uint64_t kArrived = FI_DELIVERY_COMPLETE | FI_TRANSMIT_COMPLETE;

// Calls `open` with a place for its object, and keeps the object.
template <class Handle, class Open>
int open_into(Handle& handle, const Open& open) {
  typename Handle::pointer object = nullptr;
  const int status = open(&object);
  if (status == 0) handle.reset(object);
  return status;
}

Endpoint::Posted posted(ssize_t status) {
  if (status == 0) return Endpoint::Posted::yes;
  return status == -FI_EAGAIN ? Endpoint::Posted::try_again : Endpoint::Posted::failed;
}

// tcp does not enforce FI_MR_LOCAL, so this check does, on every provider.
void* descriptor_for(std::span<std::byte> buffer, const Registration& registration) {
  check(registration.handle && buffer.data() >= registration.memory.data() &&
            buffer.data() + buffer.size() <= registration.memory.data() + registration.memory.size(),
        "a fabric buffer lies within its registration");
  return registration.descriptor;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoint>> Endpoint::open(const FabricOffer& offer, std::size_t peers) {
  std::unique_ptr<Endpoint> endpoint(new Endpoint(offer));
  if (const int status = endpoint->open_objects(peers); status != 0) {
    return absl::UnavailableError(concat("it does not open (", offer.library->strerror(-status),
                                         "). FI_LOG_LEVEL=warn makes the agent's log say more"));
  }
  return endpoint;
}

std::unique_lock<std::mutex> Endpoint::lock_calls() {
  return one_call_at_a_time_ ? std::unique_lock(calls_) : std::unique_lock<std::mutex>();
}

int Endpoint::open_objects(std::size_t peers) {
  fi_av_attr address_attributes{.type = FI_AV_UNSPEC, .count = peers};
  // More than can be under way at once, since verbs does not notice an overrun.
  fi_cq_attr queue_attributes{.size = 1024 + 8 * peers, .format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
  const auto open_queue = [&](fid_cq** out) {
    return fi_cq_open(domain_.get(), &queue_attributes, out, nullptr);
  };

  int status =
      open_into(fabric_, [&](auto** out) { return library_.fabric(info_->fabric_attr, out, nullptr); });
  if (status == 0)
    status =
        open_into(domain_, [&](auto** out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
  if (status == 0)
    status = open_into(
        addresses_, [&](auto** out) { return fi_av_open(domain_.get(), &address_attributes, out, nullptr); });
  if (status == 0 &&
      (open_into(queue_, open_queue) != 0 || fi_control(&queue_->fid, FI_GETWAIT, &queue_descriptor_) != 0)) {
    queue_descriptor_ = -1;
    queue_attributes.wait_obj = FI_WAIT_NONE;
    status = open_into(queue_, open_queue);
  }
  if (status == 0)
    status = open_into(endpoint_,
                       [&](auto** out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
  if (status == 0 && std::string_view(info_->fabric_attr->prov_name) == "shm") status = name_shared_file();
  if (status == 0) status = fi_ep_bind(endpoint_.get(), &addresses_->fid, 0);
  if (status == 0) status = fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV);
  return status == 0 ? fi_enable(endpoint_.get()) : status;
}

// shm keeps its queues in a file, which it removes only when the endpoint is closed. Its own name for that is
// the process id, which an agent keeps when it starts afresh, and it refuses a name that it finds taken.
int Endpoint::name_shared_file() {
  std::uint64_t unique = 0;
  if (getrandom(&unique, sizeof unique, 0) != sizeof unique) return -errno;
  const std::string file = absl::StrCat("tileyard-", absl::Hex(unique, absl::kZeroPad16));
  shared_file_.emplace("/dev/shm/" + file);
  std::string name = "fi_ns://" + file;
  return fi_setname(&endpoint_->fid, name.data(), name.size() + 1);
}

std::string Endpoint::address() const {
  std::string name(FI_NAME_MAX, '\0');
  std::size_t size = name.size();
  if (fi_getname(&endpoint_->fid, name.data(), &size) == -FI_ETOOSMALL) {
    name.resize(size);
    fi_getname(&endpoint_->fid, name.data(), &size);
  }
  return name.substr(0, size);
}

bool Endpoint::add_peer(const std::string& address) {
  return address.size() == this->address().size() &&
         fi_av_insert(addresses_.get(), address.data(), 1, &peers_.emplace_back(), 0, nullptr) == 1;
}

std::optional<Registration> Endpoint::enrol(std::span<std::byte> memory, bool remote) {
  const int mode = info_->domain_attr->mr_mode;
  std::uint64_t key = 0;
  if (getrandom(&key, sizeof key, 0) != sizeof key) return std::nullopt;
  if (info_->domain_attr->mr_key_size < sizeof key)
    key &= (std::uint64_t{1} << (8 * info_->domain_attr->mr_key_size)) - 1;
  const std::uint64_t access =
      remote ? FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE : FI_SEND | FI_RECV;
  const auto lock = lock_calls();
  Handle<fid_mr> region;
  if (open_into(region, [&](auto** out) {
        return fi_mr_reg(domain_.get(), memory.data(), memory.size(), access, 0, key, 0, out, nullptr);
      }) != 0) {
    return std::nullopt;
  }
  if ((mode & FI_MR_ENDPOINT) != 0 &&
      (fi_mr_bind(region.get(), &endpoint_->fid, 0) != 0 || fi_mr_enable(region.get()) != 0)) {
    return std::nullopt;
  }
  const std::uint64_t base = (mode & FI_MR_VIRT_ADDR) != 0 ? std::bit_cast<std::uint64_t>(memory.data()) : 0;
  Registration registration{memory, {base, fi_mr_key(region.get())}, fi_mr_desc(region.get())};
  registration.handle = {region.release(), [this](fid_mr* ended) {
                           const auto ending = lock_calls();
                           Close()(ended);
                         }};
  return registration;
}

Endpoint::Posted Endpoint::receive(std::span<std::byte> buffer, const Registration& registration,
                                   OperationContext& context) {
  const auto lock = lock_calls();
  return posted(fi_recv(endpoint_.get(), buffer.data(), buffer.size(), descriptor_for(buffer, registration),
                        FI_ADDR_UNSPEC, &context));
}

Endpoint::Posted Endpoint::send(int peer, std::span<std::byte> buffer, const Registration& registration,
                                bool confirmed, OperationContext& context) {
  void* descriptor = descriptor_for(buffer, registration);
  const iovec bytes{buffer.data(), buffer.size()};
  const fi_msg message{&bytes, &descriptor, 1, peers_[peer], &context, 0};
  const auto lock = lock_calls();
  // tcp ignores these flags among an endpoint's defaults, and a message lost on a cut link would go
  // unnoticed.
  return posted(fi_sendmsg(endpoint_.get(), &message,
                           FI_COMPLETION | (confirmed ? FI_DELIVERY_COMPLETE : FI_INJECT_COMPLETE)));
}

Endpoint::Posted Endpoint::transfer(bool write, int peer, RemoteAddress remote, std::span<std::byte> buffer,
                                    const Registration& registration, OperationContext& context) {
  void* descriptor = descriptor_for(buffer, registration);
  const iovec here{buffer.data(), buffer.size()};
  const fi_rma_iov there{remote.address, buffer.size(), remote.key};
  const fi_msg_rma message{&here, &descriptor, 1, peers_[peer], &there, 1, &context, 0};
  const auto lock = lock_calls();
  return posted(write ? fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | kArrived)
                      : fi_readmsg(endpoint_.get(), &message, FI_COMPLETION));
}

void Endpoint::poll(std::vector<Completion>& completions) {
  std::array<fi_cq_msg_entry, 32> entries;
  const auto lock = lock_calls();
  const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
  for (ssize_t i = 0; i < count; ++i)
    completions.push_back({static_cast<OperationContext*>(entries[i].op_context), entries[i].len, ""});
  fi_cq_err_entry error{};
  if (count == -FI_EAVAIL && fi_cq_readerr(queue_.get(), &error, 0) == 1 && error.op_context != nullptr) {
    completions.push_back(
        {static_cast<OperationContext*>(error.op_context), 0, library_.strerror(error.err)});
  }
}

void Endpoint::wait(int other, int milliseconds, bool traffic_expected) {
  std::array<pollfd, 2> descriptors{{{other, POLLIN, 0}, {queue_descriptor_, POLLIN, 0}}};
  const auto nothing_due = [&] {
    fid* queue = &queue_->fid;
    const auto lock = lock_calls();
    return fi_trywait(fabric_.get(), &queue, 1) == FI_SUCCESS;
  };
  if (!can_sleep())
    ppoll(descriptors.data(), 1, traffic_expected ? &kBusyPollInterval : &kIdlePollInterval, nullptr);
  else if (nothing_due())
    ::poll(descriptors.data(), 2, milliseconds);
}

}  // namespace tileyard
