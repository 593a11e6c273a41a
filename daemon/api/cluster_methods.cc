// The cluster itself, its functions, and leases.
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include "core/workflow/function_names.h"
#include "daemon/api/duration.h"
#include "daemon/api/handler.h"
#include "daemon/api/page.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/storage.h"
#include "daemon/recovery/risk.h"
#include "daemon/recovery/safe_stop.h"
#include "daemon/strand/strand.h"
#include "daemon/submissions/checkpoint_order.h"

namespace tileyard {
namespace {

using google::protobuf::Empty;

class GetCluster : public HandlerOf<v1::GetClusterRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    wait_ = request.wait();
    risk_ = request.risk();
    look();
  }
  void look() override {
    Membership& membership = cluster().membership();
    if (wait_ && !membership.ready() && membership.error().ok()) return membership.changed().wait(wake());
    v1::Cluster description = cluster().describe();
    if (risk_ && membership.ready())
      *description.mutable_risk() = risk_of(cluster().origins(), cluster().arrays(), cluster().jobs());
    reply_at_once(description);
  }

  bool wait_ = false;
  bool risk_ = false;
};

absl::Status check_journalled(const JournalWriter& journal) {
  if (journal.enabled()) return absl::OkStatus();
  return failure(v1::Error::WRONG_STATE,
                 "this cluster keeps no journal, and so no checkpoint: start one with 'tileyard up', without "
                 "--no-journal");
}

class CreateCheckpoint : public HandlerOf<v1::CreateCheckpointRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& /*request*/) override {
    if (cluster_lost() || refused(check_journalled(cluster().journal()))) return;
    cluster().record().note_checkpoint_requested();
    cluster().checkpoints().request(order_);
  }

  void look() override {
    const auto& result = order_->result;
    if (!result) {
      cluster_lost();
    } else if (!refused(result->status())) {
      reply(**result);
    }
  }

  std::shared_ptr<CheckpointOrder> order_ = std::make_shared<CheckpointOrder>(wake());
};

class StopCluster : public HandlerOf<v1::StopClusterRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    constexpr std::size_t kMaxReasonBytes = 1000;
    if (request.reason().size() > kMaxReasonBytes)
      return finish(bad_input("a reason has at most ", kMaxReasonBytes, " bytes"));
    if (request.checkpoint() && request.discard())
      return finish(bad_input("a stop either writes a checkpoint or discards the work"));
    if (request.checkpoint() && refused(check_journalled(cluster().journal()))) return;
    const StopReason reason{request.reason().empty() ? "a client asked for that" : request.reason(),
                            request.restart()};
    if (request.discard()) {
      cluster().stop(reason, Cluster::Work::discard);
      return reply_at_once(Empty());
    }
    stop_ = cluster().stop_safely(reason, request.checkpoint(), [this](const absl::Status& status) {
      if (status.ok()) return reply_at_once(Empty());
      finish(failure(as_error(status).reason(), "the cluster runs on, because it cannot keep ", unkept(),
                     ": ", status.message()));
    });
  }

  std::string unkept() const {
    const StorageList unsaved = cluster().checkpoints().unsaved(true);
    const std::set storages(unsaved.begin(), unsaved.end());
    std::vector<std::string> names;
    for (const auto& [name, version] : cluster().arrays().entries()) {
      const auto is_unsaved = [&](const auto& storage) { return storages.contains(storage); };
      if (version->contents && std::ranges::any_of(version->contents->storages, is_unsaved))
        names.push_back(in_quotes(name));
    }
    if (names.empty()) return "its jobs";
    const bool more = names.size() > kMaxNamesShown;
    names.resize(std::min(names.size(), kMaxNamesShown));
    return absl::StrCat(absl::StrJoin(names, ", "), more ? " and more" : "");
  }

  std::unique_ptr<SafeStop> stop_;
};

class DrainAgent : public HandlerOf<v1::DrainAgentRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    if (cluster_lost()) return;
    if (!cluster().membership().ready()) {
      return finish(failure(v1::Error::WRONG_STATE,
                            "the cluster is recovering, which numbers its agents afresh: look at them again "
                            "when it is ready"));
    }
    auto identity = cluster().membership().drain(request.id());
    if (!refused(identity.status())) identity_ = *std::move(identity);
  }

  void look() override {
    if (cluster_lost() || !cluster().membership().ready()) return;
    const auto outcome = cluster().membership().drained(identity_);
    if (outcome && !refused(*outcome)) reply(cluster().describe());
  }

  std::string identity_;
};

absl::StatusOr<v1::ListFunctionsResponse> list_functions(Cluster& cluster,
                                                         const v1::ListFunctionsRequest& request) {
  const Membership& membership = cluster.membership();
  if (absl::Status status = membership.check_takes_work(); !status.ok()) return status;
  auto page = Page::open("functions:", request.page_size(), 1000, request.page_token());
  if (!page.ok()) return page.status();
  int next = 0;
  if (!page->start().empty() && (!absl::SimpleAtoi(page->start(), &next) || next < 0))
    return Page::bad_token();
  const auto& functions = membership.function_list();
  v1::ListFunctionsResponse response;
  for (; next < functions.size(); ++next) {
    if (is_built_in_name(functions[next].name())) continue;  // a plugin's function has taken its place
    if (!page->takes(functions[next])) break;
    *response.add_functions() = functions[next];
  }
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
  if (const absl::Status& lost = cluster.membership().error(); !lost.ok()) return lost;
  const Seconds ttl = request.has_ttl() ? seconds_from(request.ttl()) : std::chrono::minutes{1};
  const auto id = cluster.leases().create(ttl);
  if (!id.ok()) return id.status();
  return describe_lease(*id, ttl);
}

absl::StatusOr<v1::Lease> renew_lease(Cluster& cluster, const v1::RenewLeaseRequest& request) {
  const auto ttl = cluster.leases().renew(request.id());
  if (!ttl.ok()) return ttl.status();
  return describe_lease(request.id(), *ttl);
}

class HoldLease : public HandlerOf<v1::RenewLeaseRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    const absl::StatusOr<v1::Lease> lease = renew_lease(cluster(), request);
    if (refused(lease.status())) return;
    hold_ = cluster().leases().hold(request.id());
    call().write(*lease);
    look();
  }

  void look() override {
    cluster().membership().changed().wait(wake());
    refused(cluster().membership().error());
  }

  Handle hold_;
};

absl::StatusOr<Empty> delete_lease(Cluster& cluster, const v1::DeleteLeaseRequest& request) {
  if (absl::Status status = cluster.leases().end(request.id()); !status.ok()) return status;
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
  methods.push_back(handled_by<HoldLease>("HoldLease", owner));
  methods.push_back(answered_by<delete_lease>("DeleteLease", owner));
}

}  // namespace tileyard
