#include "client/cpp/lease.h"

#include <condition_variable>
#include <mutex>

namespace tileyard {
namespace {

// A lease that cannot be deleted in this time is left to run out.
constexpr std::chrono::seconds kFarewell{1};

// False if a stop was requested first.
bool rest(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Lease>> Lease::create(const Client& client, std::chrono::seconds ttl) {
  const absl::StatusOr<v1::Lease> lease = client.create_lease(ttl);
  if (!lease.ok()) return lease.status();
  return std::unique_ptr<Lease>(new Lease(client, lease->id(), ttl));
}

Lease::Lease(const Client& client, std::string id, std::chrono::seconds ttl)
    : client_(client), id_(std::move(id)), renewal_([this, ttl](const std::stop_token& stop) {
        // A renewal that fails is tried again; the calls that need the lease report a lost cluster.
        while (rest(std::chrono::milliseconds(ttl) / 4, stop))
          client_.until(stop).renew_lease(id_).IgnoreError();
      }) {}

Lease::~Lease() {
  renewal_.request_stop();
  renewal_.join();
  std::stop_source timeout;
  const std::jthread timer([&](const std::stop_token& done) {
    if (rest(kFarewell, done)) timeout.request_stop();
  });
  client_.until(timeout.get_token()).delete_lease(id_).IgnoreError();
}

}  // namespace tileyard
