#include "daemon/arrays/leases.h"

#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/calls/random.h"

namespace tileyard {
namespace {

absl::Status unknown(const std::string& id) {
  return failure(v1::Error::NOT_FOUND, "there is no lease ", in_quotes(id),
                 ": it has run out, or was deleted");
}

}  // namespace

absl::StatusOr<std::string> Leases::create(Seconds ttl) {
  if (ttl < Seconds{1} || ttl > std::chrono::days{1}) {
    return bad_input("a lease lasts from a second to a day, not ", ttl.count(), " s");
  }
  if (leases_.size() >= kMaxLeases) {
    return failure(v1::Error::LIMIT_EXCEEDED, "there are ", kMaxLeases, " leases already: delete some");
  }
  std::string id = random_hex(12);
  add(id, ttl);
  return id;
}

void Leases::restore(const JournalContents& contents) {
  for_each_row(contents, stored::Row::kLease,
               [&](const stored::Row& row) { add(row.lease().id(), Seconds(row.lease().ttl_seconds())); });
}

void Leases::add(const std::string& id, Seconds ttl) {
  const auto fill = [id, ttl](stored::Row& row) {
    row.mutable_lease()->set_id(id);
    row.mutable_lease()->set_ttl_seconds(ttl.count());
  };
  leases_.emplace(
      id, Lease{ttl, set_alarm(id, ttl), std::make_unique<JournalWriter::Row>(journal_, "lease", id, fill)});
}

absl::StatusOr<Seconds> Leases::renew(const std::string& id) {
  const auto found = leases_.find(id);
  if (found == leases_.end()) return unknown(id);
  found->second.alarm = set_alarm(id, found->second.ttl);
  return found->second.ttl;
}

Handle Leases::hold(const std::string& id) {
  ++leases_.at(id).holds;
  return Handle([this, id] {
    if (renew(id).ok()) --leases_.at(id).holds;
  });
}

absl::Status Leases::end(const std::string& id) {
  if (leases_.erase(id) == 0) return unknown(id);
  on_end_(id);
  return absl::OkStatus();
}

absl::Status Leases::check_alive(const std::string& id) const {
  return alive(id) ? absl::OkStatus() : unknown(id);
}

Handle Leases::set_alarm(const std::string& id, Seconds ttl) {
  return strand_.after(ttl, [this, id] {
    if (leases_.at(id).holds == 0) end(id).IgnoreError();
  });
}

}  // namespace tileyard
