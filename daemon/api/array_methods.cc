// Looking at arrays, and removing them.

#include "daemon/api/handler.h"
#include "daemon/api/page.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/labels.h"
#include "daemon/rebuild/rebuilder.h"

namespace tileyard {
namespace {

class GetArray : public HandlerOf<v1::GetArrayRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    if (cluster_lost()) return;
    version_ = find_array(request.name(), path_);
    if (!version_) return;
    wait_ = request.wait();
    look();
  }

  void look() override {
    if (cluster_lost()) return;
    if (wait_ && !cluster().membership().ready()) return;
    if (wait_ && version_->pending()) {
      if (!refused(version_->check_not_paused())) version_->changed.wait(wake());
      return;
    }
    v1::Array array = version_->describe();
    // The cause of its loss, such as a missing file, may have been mended.
    if (!retry_ && array.state() == v1::Array::FAILED && version_->contents && call().is_owner())
      retry_ = cluster().rebuilder().order(version_->contents->storages, wake());
    if (retry_ && !retry_->done) return;
    if (path_.field.empty()) return reply(array);
    array.set_name(absl::StrCat(path_.name, ".", path_.field));
    array.clear_record();
    array.clear_layout();
    if (!version_->contents) return reply(array);
    const auto part = version_->contents->select(path_.name, path_.field);
    if (refused(part.status())) return;
    *array.mutable_layout() = part->array().layout();
    array.set_bytes(cluster().storages().find(part->array().storage())->total());
    reply(array);
  }

  ArrayPath path_;
  std::shared_ptr<ArrayVersion> version_;
  std::shared_ptr<RebuildOrder> retry_;
  bool wait_ = false;
};

absl::StatusOr<v1::ListArraysResponse> list_arrays(Cluster& cluster, const v1::ListArraysRequest& request) {
  if (absl::Status status = cluster.membership().check_takes_work(); !status.ok()) return status;
  auto page = Page::open("arrays:", request.page_size(), 100, request.page_token());
  if (!page.ok()) return page.status();
  const NamedArrays::Entries& entries = cluster.arrays().entries();
  v1::ListArraysResponse response;
  for (auto next = entries.lower_bound(page->start()); next != entries.end(); ++next) {
    if (!has_labels(next->second->description.labels(), request.labels())) continue;
    const v1::Array array = next->second->describe();
    if (!page->takes(array)) {
      response.set_next_page_token(page->token_for(array.name()));
      break;
    }
    *response.add_arrays() = array;
  }
  return response;
}

class DeleteArray : public HandlerOf<v1::DeleteArrayRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  void take(Request& request) override {
    if (refused(cluster().membership().check_takes_work())) return;
    const auto version = cluster().arrays().find(request.name());
    if (refused(version.status())) return;
    cluster().arrays().remove(request.name()).IgnoreError();
    // A leased array needs no sync: if a power cut brought it back, it would go again with its lease.
    if (!(*version)->description.lease().empty() || !cluster().journal().enabled())
      return reply(google::protobuf::Empty());
    syncing_ = cluster().journal().when_synced([this, name = request.name()](const absl::Status& status) {
      if (status.ok()) return reply_at_once(google::protobuf::Empty());
      finish(failure(
          v1::Error::DISK_FAILED, "the array ", in_quotes(name),
          " has left memory, but its deletion is not on disk until that has room: ", status.message()));
    });
  }

  Handle syncing_;
};

}  // namespace

void add_array_methods(std::vector<Method>& methods) {
  using enum Method::Access;
  methods.push_back(handled_by<GetArray>("GetArray", monitor));
  methods.push_back(answered_by<list_arrays>("ListArrays", monitor));
  methods.push_back(handled_by<DeleteArray>("DeleteArray", work));
}

}  // namespace tileyard
