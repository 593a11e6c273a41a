// Looking at arrays, and removing them.
#include "daemon/api/handler.h"
#include "daemon/api/page.h"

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
    if (wait_ && !resources().membership.ready()) return;
    if (wait_ && version_->pending()) return version_->changed.wait(wake());
    v1::Array array = version_->describe();
    if (path_.field.empty()) return reply(array);
    array.set_name(absl::StrCat(path_.name, ".", path_.field));
    array.clear_record();
    array.clear_layout();
    if (!version_->contents) return reply(array);
    const auto part = version_->contents->select(path_.name, path_.field);
    if (refused(part.status())) return;
    *array.mutable_layout() = part->array().layout();
    array.set_bytes(resources().storages.find(part->array().storage())->total());
    reply(array);
  }

  ArrayPath path_;
  std::shared_ptr<ArrayVersion> version_;
  bool wait_ = false;
};

absl::StatusOr<v1::ListArraysResponse> list_arrays(Cluster& cluster, const v1::ListArraysRequest& request) {
  if (absl::Status status = cluster.resources().membership.check_takes_work(); !status.ok()) return status;
  auto page = Page::open("arrays:", request.page_size(), 100, request.page_token());
  if (!page.ok()) return page.status();
  const Catalogue::Entries& entries = cluster.resources().catalogue.entries();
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

absl::StatusOr<google::protobuf::Empty> delete_array(Cluster& cluster,
                                                     const v1::DeleteArrayRequest& request) {
  absl::Status status = cluster.resources().membership.check_takes_work();
  if (status.ok()) status = cluster.resources().catalogue.remove(request.name());
  if (!status.ok()) return status;
  return google::protobuf::Empty();
}

}  // namespace

void add_array_methods(std::vector<Method>& methods) {
  using enum Method::Access;
  methods.push_back(handled_by<GetArray>("GetArray", monitor));
  methods.push_back(answered_by<list_arrays>("ListArrays", monitor));
  methods.push_back(answered_by<delete_array>("DeleteArray", work));
}

}  // namespace tileyard
