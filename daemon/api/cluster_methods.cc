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
    Membership& membership = resources().membership;
    if (request.wait() && membership.state() == v1::Cluster::STARTING)
      return membership.changed().wait(wake());
    look();
  }
  void look() override { reply(cluster().describe()); }
};

absl::StatusOr<Empty> stop_cluster(Cluster& cluster, const v1::StopClusterRequest& request) {
  constexpr std::size_t kMaxReasonBytes = 1000;
  if (request.reason().size() > kMaxReasonBytes)
    return bad_input("a reason has at most ", kMaxReasonBytes, " bytes");
  cluster.stop(request.reason().empty() ? "a client asked for that" : request.reason());
  return Empty();
}

absl::StatusOr<v1::ListFunctionsResponse> list_functions(Cluster& cluster,
                                                         const v1::ListFunctionsRequest& request) {
  const Membership& membership = cluster.resources().membership;
  if (absl::Status status = membership.check_ready(); !status.ok()) return status;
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
  methods.push_back(answered_by<stop_cluster>("StopCluster", owner));
  methods.push_back(answered_by<list_functions>("ListFunctions", monitor));
  methods.push_back(answered_by<create_lease>("CreateLease", work));
  methods.push_back(answered_by<renew_lease>("RenewLease", owner));
  methods.push_back(answered_by<delete_lease>("DeleteLease", owner));
}

}  // namespace tileyard
