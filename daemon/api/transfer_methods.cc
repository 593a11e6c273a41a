// Uploads and downloads.

#include "core/byte_count.h"
#include "core/workflow/messages.h"
#include "daemon/api/handler.h"
#include "daemon/arrays/download.h"
#include "daemon/arrays/upload.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/durability/spool_file.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/arrays_in_use.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuilder.h"
#include "daemon/strand/strand.h"
#include "proto/storage_numbers.h"

namespace tileyard {
namespace {

// An upload that will fit once running jobs end waits for them, but not for long: its own client may be what
// they wait for.
constexpr Seconds kLongestWaitForMemory{30};

// A client is waiting, so it has the highest priority.
std::unique_ptr<Admission::Claim> claim_for_transfer(Cluster& cluster, std::string subject, BytesByAgent need,
                                                     ArraysInUse& in_use, Wake wake) {
  Admission::Request request{.subject = std::move(subject),
                             .need = {.total = std::move(need)},
                             .priority = kMaxPriority,
                             .since = cluster.strand().now(),
                             .arrays = &in_use};
  return std::make_unique<Admission::Claim>(cluster.admission(), std::move(request), std::move(wake));
}

class UploadArray : public HandlerOf<v1::UploadArrayRequest> {
 public:
  using HandlerOf::HandlerOf;
  ~UploadArray() override {
    if (version_ && version_->pending()) cluster().arrays().abandon_upload(*version_);
  }

 private:
  void take(Request& request) override {
    if (cluster_lost()) return;
    if (request.has_array() == (version_ != nullptr)) {
      return finish(bad_input("the first message of UploadArray has `array`, and no other does"));
    }
    if (request.has_array() && refused(open(request.array()))) return;
    message_ = std::move(request);
    look();
  }

  absl::Status open(const v1::Array& array) {
    NamedArrays& arrays = cluster().arrays();
    absl::Status status = arrays.check_new(array.name(), array.lease(), array.labels());
    status.Update(cluster().journal().health());
    if (!status.ok()) return status;
    requested_ = array.layout();
    if (cluster().membership().ready()) status = claim_memory();
    if (!status.ok()) return status;
    auto place = cluster().begin_transfer();
    if (!place.ok()) return place.status();
    place_ = *std::move(place);
    version_ = arrays.promise(array.name(), array.lease(), array.labels());
    return absl::OkStatus();
  }

  absl::Status claim_memory() {
    layout_ = layout_from(requested_, cluster().links().agents());
    if (!layout_.ok()) return with_cluster_size(layout_.status());
    if (layout_->packed()) return bad_input("packed tiles cannot be uploaded: only routines make them");
    const std::string shape =
        absl::StrCat(layout_->rows(), " x ", layout_->cols(), " ", name_of(layout_->type()));
    epochs_ended_ = cluster().membership().epochs_ended();
    claim_ = claim_for_transfer(cluster(), absl::StrCat("the ", shape, " array"),
                                layout_->bytes_by_agent(cluster().links().agents()), in_use_, wake());
    limit_wait();
    return absl::OkStatus();
  }

  void limit_wait() {
    alarm_ = cluster().strand().after(kLongestWaitForMemory, [this] {
      if (cluster().admission().paused()) return limit_wait();
      finish(claim_->shortage());
    });
  }

  absl::Status with_cluster_size(const absl::Status& status) const {
    if (!absl::IsResourceExhausted(status)) return status;
    double total = 0;
    for (const Index budget : cluster().membership().budgets()) total += static_cast<double>(budget);
    return failure(v1::Error::OUT_OF_MEMORY, status.message(), "; the cluster has ", format_bytes(total),
                   " of memory");
  }

  // Turns the granted claim into an array on the agents.
  absl::Status allocate() {
    const std::int64_t number = cluster().record().next_number();
    internal::StoredValue value;
    value.mutable_array()->set_storage(storage_base(number));
    *value.mutable_array()->mutable_layout() = version_->description.layout();
    auto contents = cluster().storages().adopt(value);
    if (!contents.ok()) return contents.status();
    work_ = cluster().admission().note_work();
    alarm_ = {};
    claim_ = nullptr;
    upload_ = std::make_unique<Upload>(cluster().links(), *std::move(contents), *layout_, wake());
    spool_ = std::make_shared<SpoolFile>(cluster().cluster_files(), number);
    return absl::OkStatus();
  }

  // Whether the array exists on the agents. If not, the call is finished or will be woken.
  bool prepare() {
    if (epochs_ended_ != cluster().membership().epochs_ended()) {
      claim_ = nullptr;
      alarm_ = {};
      if (upload_) {
        return !refused(failure(v1::Error::CLUSTER_LOST, "the cluster regrouped during the upload of ",
                                in_quotes(version_->description.name()), ": send it again"));
      }
    }
    if (upload_) return true;
    if (!cluster().membership().ready() || (!claim_ && refused(claim_memory()))) return false;
    *version_->description.mutable_layout() = to_message(layout_->info());
    const auto& decision = claim_->decision();
    return decision && !refused(decision->status()) && !refused(allocate());
  }

  void look() override {
    if (cluster_lost() || !prepare() || refused(upload_->status())) return;
    if (message_.has_block() || message_.has_entries()) {
      message_.clear_array();
      spool_->append(message_);
      if (refused(upload_->take(message_))) return;
    }
    message_.Clear();
    if (!ended_) {
      if (upload_->has_room() && spool_->has_room(wake())) call().read();
      return;
    }
    if (refused(upload_->check_structure())) return;
    if (!std::exchange(spool_closed_, true)) spool_->close(wake());
    if (!upload_->settled() || !spool_->written()) return;
    if (refused(cluster().leases().check_alive(version_->description.lease()))) return;
    Storage& storage = *upload_->contents()->storages.front();
    stored::Origin origin;
    *origin.add_arrays() = storage.tiles();
    *origin.mutable_upload() = spool_->describe();
    cluster().storages().set_origin(storage, cluster().origins().add(std::move(origin), spool_));
    cluster().arrays().fulfil(*version_, upload_->contents());
    upload_ = nullptr;
    work_ = {};
    reply(version_->description);
  }

  void on_end_of_stream() override {
    ended_ = true;
    look();
  }

  Handle place_;
  Handle work_;
  v1::Layout requested_;
  absl::StatusOr<Layout> layout_;
  std::int64_t epochs_ended_ = 0;
  ArraysInUse in_use_{cluster().storages(), cluster().loader(), {}};
  std::shared_ptr<ArrayVersion> version_;
  std::unique_ptr<Admission::Claim> claim_;
  Handle alarm_;
  std::unique_ptr<Upload> upload_;
  std::shared_ptr<SpoolFile> spool_;
  Request message_;  // not stored yet
  bool ended_ = false;
  bool spool_closed_ = false;
};

class DownloadArray : public HandlerOf<v1::DownloadArrayRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  static constexpr std::size_t kMaxUnsent = 2;

  void take(Request& request) override {
    if (cluster_lost()) return;
    version_ = find_array(request.name(), path_);
    if (!version_) return;
    auto place = cluster().begin_transfer();
    if (refused(place.status())) return;
    place_ = *std::move(place);
    request_ = std::move(request);
    pin_ = pin(version_);
    look();
  }

  bool is_rebuilt() {
    if (!rebuild_ && version_->contents)
      rebuild_ = cluster().rebuilder().order(version_->contents->storages, wake());
    return !rebuild_ || rebuild_->done;
  }

  // Checks the request, and asks for the array to be on the agents.
  absl::Status claim_array() {
    if (absl::Status error = version_->error(); !error.ok()) return error;
    const auto value = version_->contents->select(path_.name, path_.field);
    if (!value.ok()) return value.status();
    if (!value->has_array()) {
      const auto fields = arrays_of(*value);
      return bad_input(in_quotes(path_.name), " is a record (", value->record_kind(), "), not an array",
                       fields.empty()
                           ? ""
                           : ": name one of its arrays, such as " + path_.name + "." + fields.begin()->first);
    }
    layout_ = layout_from(value->array().layout(), cluster().links().agents());
    if (!layout_.ok()) return layout_.status();
    if (layout_->packed())
      return bad_input(in_quotes(request_.name()), " has compressed tiles: make the matrix dense first");
    const Layout* layout = &*layout_;
    Rectangle area{request_.row(), request_.col(), 0, 0};
    if (contains(*layout, area))
      area = {area.row, area.col, layout->rows() - area.row, layout->cols() - area.col};
    if (request_.has_rows()) area.rows = request_.rows();
    if (request_.has_cols()) area.cols = request_.cols();
    if (!contains(*layout, area)) {
      return bad_input("a rectangle of ", area.rows, " x ", area.cols, " at (", area.row, ", ", area.col,
                       ") does not lie within ", in_quotes(request_.name()), ", which is ", layout->rows(),
                       " x ", layout->cols());
    }
    if (!begun_) {
      const bool by_column = request_.column_major();
      const Index memory = std::ranges::min(cluster().membership().budgets());
      unsent_ =
          Download::blocks_of(*layout, area, by_column,
                              request_.any_order() ? longest_strip(*layout, by_column, memory) : kWholeLines);
      *response_.mutable_layout() = value->array().layout();
    }
    const auto storage = cluster().storages().find(value->array().storage());
    if (absl::Status lost = storage->loss(path_.name); !lost.ok()) return lost;
    in_use_ = std::make_unique<ArraysInUse>(cluster().storages(), cluster().loader(), StorageList{storage});
    if (storage->on_agents() && !cluster().admission().paused()) {
      in_use_->take();
      return absl::OkStatus();
    }
    claim_ = claim_for_transfer(cluster(), "reading back " + in_quotes(request_.name()),
                                BytesByAgent(cluster().links().agents(), 0), *in_use_, wake());
    return absl::OkStatus();
  }

  // Whether blocks are on their way. If not, the call is finished or will be woken. After a change of epoch,
  // it goes on behind the last block that was sent.
  bool prepare() {
    if (epochs_ended_ != cluster().membership().epochs_ended()) {
      download_ = nullptr;
      claim_ = nullptr;
      in_use_ = nullptr;
      work_ = {};
      rebuild_ = nullptr;
      epochs_ended_ = cluster().membership().epochs_ended();
    }
    if (download_) return true;
    if (!cluster().membership().ready()) return false;
    if (version_->pending()) {
      if (!refused(version_->check_not_paused())) version_->changed.wait(wake());
      return false;
    }
    if (!in_use_ && (!is_rebuilt() || refused(claim_array()))) return false;
    if (claim_ && (!claim_->decision() || refused(claim_->decision()->status()))) return false;
    if (!work_) work_ = cluster().admission().note_work();
    const absl::StatusOr<bool> loaded = in_use_->settled(wake());
    if (refused(loaded.status()) || !*loaded) return false;
    download_ = std::make_unique<Download>(cluster().links(), version_->contents,
                                           in_use_->storages().front()->id, *layout_, unsent_, wake());
    if (!begun_ && unsent_.done()) call().write(response_);
    return true;
  }

  void look() override {
    if (cluster_lost() || !prepare()) return;
    while (!download_->done()) {
      if (call().unsent() >= kMaxUnsent) return;
      auto block = download_->take();
      if (!block || refused(block->status())) return;
      begun_ = true;
      unsent_.next();
      *response_.mutable_block() = **std::move(block);
      call().write(response_);
      response_.Clear();
    }
    finish(absl::OkStatus());
  }

  void on_sent() override { wake()(); }

  Handle place_;
  Handle work_;
  Request request_;
  ArrayPath path_;
  std::shared_ptr<ArrayVersion> version_;
  Handle pin_;
  absl::StatusOr<Layout> layout_;
  BlockOrder unsent_;
  bool begun_ = false;
  std::int64_t epochs_ended_ = 0;
  std::shared_ptr<RebuildOrder> rebuild_;
  std::unique_ptr<ArraysInUse> in_use_;
  std::unique_ptr<Admission::Claim> claim_;
  std::unique_ptr<Download> download_;
  v1::DownloadArrayResponse response_;
};

}  // namespace

void add_transfer_methods(std::vector<Method>& methods) {
  methods.push_back(handled_by<UploadArray>("UploadArray", Method::Access::work));
  methods.push_back(handled_by<DownloadArray>("DownloadArray", Method::Access::work));
}

}  // namespace tileyard
