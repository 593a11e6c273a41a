// A lease that lasts as long as this process needs it.
#pragma once

#include <memory>
#include <string>
#include <thread>

#include "client/cpp/client.h"

namespace tileyard {

// Renews a lease from a thread of its own, and ends it on destruction. If the process dies, the lease runs
// out. Either way the cluster then deletes its arrays and cancels its jobs. One thread owns the object.
class Lease {
 public:
  static absl::StatusOr<std::unique_ptr<Lease>> create(const Client& client,
                                                       std::chrono::seconds ttl = std::chrono::seconds(60));
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  const std::string& id() const { return id_; }

 private:
  Lease(const Client& client, std::string id, std::chrono::seconds ttl);

  const Client client_;
  const std::string id_;
  std::jthread renewal_;
};

}  // namespace tileyard
