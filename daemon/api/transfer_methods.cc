// Uploads and downloads.
#include "core/byte_count.h"
#include "core/workflow/messages.h"
#include "daemon/api/handler.h"
#include "daemon/state/upload.h"

namespace tileyard {
namespace {

// An upload that will fit once running jobs end waits for them, but not for long: its own client may be what
// they wait for.
constexpr Seconds kLongestWaitForMemory{30};
constexpr int kStorageShift = 20;

class UploadArray : public HandlerOf<v1::UploadArrayRequest> {
 public:
  using HandlerOf::HandlerOf;
  ~UploadArray() override {
    if (!version_ || !version_->pending()) return;
    resources().catalogue.abandon(
        *version_, failure(v1::Error::WRONG_STATE, "the upload of ", in_quotes(version_->description.name()),
                           " did not finish"));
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
    Catalogue& catalogue = resources().catalogue;
    if (absl::Status status = catalogue.check_new(array.name(), array.lease(), array.labels());
        !status.ok()) {
      return status;
    }
    const auto layout = layout_from(array.layout(), resources().links.agents());
    if (!layout.ok()) return with_cluster_size(layout.status());
    auto place = cluster().begin_transfer();
    if (!place.ok()) return place.status();
    place_ = *std::move(place);
    layout_ = *layout;
    const std::string shape =
        absl::StrCat(layout->rows(), " x ", layout->cols(), " ", name_of(layout->type()));
    claim_ = std::make_unique<Admission::Claim>(
        resources().admission,
        Admission::Request{.subject = absl::StrCat("the ", shape, " array"),
                           .need = layout->bytes_by_agent(resources().links.agents()),
                           .priority = kMaxPriority,
                           .since = resources().strand.now()},
        wake());
    alarm_ = resources().strand.after(kLongestWaitForMemory, [this] { finish(claim_->shortage()); });
    version_ = catalogue.promise(array.name(), array.lease(), array.labels());
    *version_->description.mutable_layout() = to_message(layout->info());
    return absl::OkStatus();
  }

  absl::Status with_cluster_size(const absl::Status& status) const {
    if (!absl::IsResourceExhausted(status)) return status;
    double total = 0;
    for (const Index budget : resources().membership.budgets()) total += static_cast<double>(budget);
    return failure(v1::Error::OUT_OF_MEMORY, status.message(), "; the cluster has ", format_bytes(total),
                   " of memory");
  }

  // Turns the granted claim into an array on the agents.
  absl::Status allocate() {
    internal::StoredValue value;
    value.mutable_array()->set_storage(static_cast<std::uint64_t>(resources().next_number())
                                       << kStorageShift);
    *value.mutable_array()->mutable_layout() = version_->description.layout();
    auto contents = resources().storages.adopt(value);
    if (!contents.ok()) return contents.status();
    work_ = resources().admission.note_work();
    alarm_ = {};
    claim_ = nullptr;
    upload_ = std::make_unique<Upload>(resources().links, *std::move(contents), *layout_, wake());
    return absl::OkStatus();
  }

  void look() override {
    if (cluster_lost()) return;
    if (!upload_) {
      const auto& decision = claim_->decision();
      if (!decision || refused(decision->status()) || refused(allocate())) return;
    }
    if (refused(upload_->status())) return;
    if (message_.has_block() && refused(upload_->store(*message_.mutable_block()))) return;
    if (message_.has_entries() && refused(upload_->add(message_.entries()))) return;
    message_.Clear();
    if (!ended_ && upload_->has_room()) call().read();
    if (!ended_ || !upload_->settled()) return;
    if (refused(resources().leases.check_alive(version_->description.lease()))) return;
    resources().catalogue.fulfil(*version_, upload_->contents());
    reply(version_->description);
  }

  void on_end_of_stream() override {
    ended_ = true;
    look();
  }

  Handle place_;
  Handle work_;
  absl::StatusOr<Layout> layout_;
  std::shared_ptr<ArrayVersion> version_;
  std::unique_ptr<Admission::Claim> claim_;
  Handle alarm_;
  std::unique_ptr<Upload> upload_;
  Request message_;  // not stored yet
  bool ended_ = false;
};

class DownloadArray : public HandlerOf<v1::DownloadArrayRequest> {
 public:
  using HandlerOf::HandlerOf;

 private:
  static constexpr std::size_t kMaxUnsent = 2;

  void take(Request& request) override {
    if (cluster_lost()) return;
    const auto path = ArrayPath::parse(request.name());
    if (refused(path.status())) return;
    const auto version = resources().catalogue.find(path->name);
    if (refused(version.status())) return;
    auto place = cluster().begin_transfer();
    if (refused(place.status())) return;
    place_ = *std::move(place);
    request_ = std::move(request);
    path_ = *path;
    version_ = *version;
    pin_ = pin(version_);
    look();
  }

  absl::Status start() {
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
    const auto layout = layout_from(value->array().layout(), resources().links.agents());
    if (!layout.ok()) return layout.status();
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
    *response_.mutable_layout() = value->array().layout();
    work_ = resources().admission.note_work();
    download_ = std::make_unique<Download>(resources().links, version_->contents, value->array().storage(),
                                           *layout, area, request_.column_major(), wake());
    if (download_->done()) call().write(response_);
    return absl::OkStatus();
  }

  void look() override {
    if (cluster_lost()) return;
    if (version_->pending()) return version_->changed.wait(wake());
    if (!download_ && refused(start())) return;
    while (!download_->done()) {
      if (call().unsent() >= kMaxUnsent) return;
      auto block = download_->take();
      if (!block || refused(block->status())) return;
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
  std::unique_ptr<Download> download_;
  v1::DownloadArrayResponse response_;
};

}  // namespace

void add_transfer_methods(std::vector<Method>& methods) {
  methods.push_back(handled_by<UploadArray>("UploadArray", Method::Access::work));
  methods.push_back(handled_by<DownloadArray>("DownloadArray", Method::Access::work));
}

}  // namespace tileyard
