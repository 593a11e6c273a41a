// The cluster itself, its functions, and leases.
#include <absl/strings/numbers.h>

#include "daemon/api/duration.h"
#include "daemon/api/handler.h"
#include "daemon/api/page.h"

namespace tileyard {
namespace {

using google::protobuf::Empty;

class GetCluster : public HandlerOf<v1::GetClusterRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    wait_ = request.wait();
    look();
  }
  void look() override {
    Membership& membership = resources().membership;
    if (wait_ && !membership.ready() && membership.error().ok()) return membership.changed().wait(wake());
    reply_at_once(cluster().describe());
  }

  bool wait_ = false;
};

// A call that waits for a checkpoint.
template <class R>
class AfterCheckpoint : public HandlerOf<R> {
 public:
  using HandlerOf<R>::HandlerOf;

 protected:
  void order_checkpoint() {
    if (this->cluster_lost()) return;
    if (!this->resources().ledger.journalled()) {
      return this->finish(failure(v1::Error::WRONG_STATE,
                                  "this cluster keeps no journal, and so no checkpoint: start one with "
                                  "'tileyard up', without --no-journal"));
    }
    this->resources().record.set_checkpoint_requested(true);
    this->resources().row.touch();
    order_ = std::make_shared<CheckpointOrder>(this->wake());
    this->cluster().checkpoints().request(order_);
  }
  virtual void on_complete(const v1::Checkpoint& checkpoint) = 0;

 private:
  void look() override {
    const auto& result = order_->result;
    if (!result) return (void)this->cluster_lost();
    if (!this->refused(result->status())) on_complete(**result);
  }

  std::shared_ptr<CheckpointOrder> order_;
};

class CreateCheckpoint : public AfterCheckpoint<v1::CreateCheckpointRequest> {
 public:
  using AfterCheckpoint::AfterCheckpoint;

 private:
  void take(Request& /*request*/) override { order_checkpoint(); }
  void on_complete(const v1::Checkpoint& checkpoint) override { reply(checkpoint); }
};

class StopCluster : public AfterCheckpoint<v1::StopClusterRequest> {
 public:
  using AfterCheckpoint::AfterCheckpoint;

 private:
  void take(Request& request) override {
    constexpr std::size_t kMaxReasonBytes = 1000;
    if (request.reason().size() > kMaxReasonBytes)
      return finish(bad_input("a reason has at most ", kMaxReasonBytes, " bytes"));
    reason_ = request.reason().empty() ? "a client asked for that" : request.reason();
    // A cluster that has failed keeps its journal as it is.
    if (request.checkpoint() && resources().membership.error().ok()) return order_checkpoint();
    stop(Cluster::Work::discard);
  }

  // What has ended while a checkpoint was written is not in it.
  void on_complete(const v1::Checkpoint& /*checkpoint*/) override {
    constexpr int kMaxRounds = 3;
    const std::int64_t succeeded = cluster().jobs().ended(v1::Job::SUCCEEDED);
    const bool behind = std::exchange(succeeded_, succeeded) != succeeded;
    const bool at_risk = any_array_at_risk();
    if ((behind || at_risk) && ++rounds_ < kMaxRounds) return order_checkpoint();
    if (!at_risk) return stop(Cluster::Work::keep);
    finish(
        failure(v1::Error::WRONG_STATE,
                "an array that the spool has not kept is still being uploaded or written, so no checkpoint "
                "holds it: try again when that work has ended"));
  }

  bool any_array_at_risk() const {
    std::set<std::uint64_t> in_snapshots;
    for (const auto& [id, job] : cluster().jobs().unfinished())
      in_snapshots.insert(job->run->snapshot().written().begin(), job->run->snapshot().written().end());
    return std::ranges::any_of(resources().storages.all(), [&](const auto& storage) {
      return storage->origin && storage->origin->lost() && !in_snapshots.contains(storage->id);
    });
  }

  void stop(Cluster::Work work) {
    cluster().stop(reason_, work);
    reply_at_once(Empty());
  }

  std::string reason_;
  std::int64_t succeeded_ = cluster().jobs().ended(v1::Job::SUCCEEDED);
  int rounds_ = 0;
};

class DrainAgent : public HandlerOf<v1::DrainAgentRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    if (cluster_lost()) return;
    if (!resources().membership.ready()) {
      return finish(failure(v1::Error::WRONG_STATE,
                            "the cluster is recovering, which numbers its agents afresh: look at them again "
                            "when it is ready"));
    }
    auto identity = resources().membership.drain(request.id());
    if (!refused(identity.status())) identity_ = *std::move(identity);
  }

  void look() override {
    if (cluster_lost() || !resources().membership.ready()) return;
    const auto outcome = resources().membership.drained(identity_);
    if (outcome && !refused(*outcome)) reply(cluster().describe());
  }

  std::string identity_;
};

absl::StatusOr<v1::ListFunctionsResponse> list_functions(Cluster& cluster,
                                                         const v1::ListFunctionsRequest& request) {
  const Membership& membership = cluster.resources().membership;
  if (absl::Status status = membership.check_takes_work(); !status.ok()) return status;
  auto page = Page::open("functions:", request.page_size(), 1000, request.page_token());
  if (!page.ok()) return page.status();
  int next = 0;
  if (!page->start().empty() && (!absl::SimpleAtoi(page->start(), &next) || next < 0))
    return Page::bad_token();
  const auto& functions = membership.function_list();
  v1::ListFunctionsResponse response;
  for (; next < functions.size() && page->takes(functions[next]); ++next)
    *response.add_functions() = functions[next];
  if (next < functions.size()) response.set_next_page_token(page->token_for(next));
  return response;
}

v1::Lease describe_lease(const std::string& id, Seconds ttl) {
  v1::Lease lease;
  lease.set_id(id);
  *lease.mutable_ttl() = to_message(ttl);
  return lease;
}

absl::StatusOr<v1::Lease> create_lease(Cluster& cluster, const v1::CreateLeaseRequest& request) {
  if (const absl::Status& lost = cluster.resources().membership.error(); !lost.ok()) return lost;
  const Seconds ttl = request.has_ttl() ? seconds_from(request.ttl()) : std::chrono::minutes{1};
  const auto id = cluster.resources().leases.create(ttl);
  if (!id.ok()) return id.status();
  return describe_lease(*id, ttl);
}

absl::StatusOr<v1::Lease> renew_lease(Cluster& cluster, const v1::RenewLeaseRequest& request) {
  const auto ttl = cluster.resources().leases.renew(request.id());
  if (!ttl.ok()) return ttl.status();
  return describe_lease(request.id(), *ttl);
}

absl::StatusOr<Empty> delete_lease(Cluster& cluster, const v1::DeleteLeaseRequest& request) {
  if (absl::Status status = cluster.resources().leases.end(request.id()); !status.ok()) return status;
  return Empty();
}

}  // namespace

void add_cluster_methods(std::vector<Method>& methods) {
  using enum Method::Access;
  methods.push_back(handled_by<GetCluster>("GetCluster", monitor));
  methods.push_back(handled_by<StopCluster>("StopCluster", owner));
  methods.push_back(handled_by<CreateCheckpoint>("CreateCheckpoint", work));
  methods.push_back(handled_by<DrainAgent>("DrainAgent", work));
  methods.push_back(answered_by<list_functions>("ListFunctions", monitor));
  methods.push_back(answered_by<create_lease>("CreateLease", work));
  methods.push_back(answered_by<renew_lease>("RenewLease", owner));
  methods.push_back(answered_by<delete_lease>("DeleteLease", owner));
}

}  // namespace tileyard
