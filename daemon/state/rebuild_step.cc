#include "daemon/state/rebuild_step.h"

#include <tileyard/v1/tileyard.pb.h>

#include "core/workflow/messages.h"
#include "daemon/journal/stored_value.h"
#include "daemon/state/batch_feed.h"
#include "daemon/state/job_size.h"
#include "daemon/state/survey.h"
#include "daemon/state/upload.h"

namespace tileyard {
namespace {

constexpr const char* kSubject = "restoring an array";

class Load : public RebuildStep {
 public:
  Load(Resources& resources, StorageList storages, Wake wake)
      : RebuildStep(resources, std::move(storages), std::move(wake)) {}

  absl::StatusOr<bool> advance() override {
    return reserve([&] { return Admission::Request{kSubject, BytesByAgent(resources_.links.agents(), 0)}; });
  }
};

class UploadAgain : public RebuildStep {
 public:
  UploadAgain(Resources& resources, const Origin& origin, Wake wake)
      : RebuildStep(resources, {}, std::move(wake)),
        id_(origin.record.arrays(0).storage()),
        layout_(regridded(origin.layout_of(id_), resources.links.agents())),
        left_(origin.spool->records()),
        reader_(*origin.spool, 0, wake_) {}

  absl::StatusOr<bool> advance() override {
    if (!upload_) {
      auto begun = begin();
      if (!begun.value_or(false)) return begun;
    }
    while (status_.ok() && left_ > 0 && upload_->has_room()) {
      v1::UploadArrayRequest request;
      const absl::StatusOr<bool> arrived = reader_.take(request);
      status_ = arrived.status();
      if (!status_.ok() && !absl::IsUnavailable(status_))
        status_ = failure(v1::Error::DATA_LOST, status_.message());
      if (!arrived.value_or(false)) break;
      --left_;
      status_ = upload_->take(request);
    }
    status_.Update(upload_->status());
    if (!upload_->settled()) return false;
    if (!status_.ok()) return status_;
    return left_ == 0;
  }

 private:
  absl::StatusOr<bool> begin() {
    auto granted = reserve(
        [&] { return Admission::Request{kSubject, layout_.bytes_by_agent(resources_.links.agents())}; });
    if (!granted.value_or(false)) return granted;
    internal::StoredValue value;
    value.mutable_array()->set_storage(resources_.storages.temporary_base());
    *value.mutable_array()->mutable_layout() = to_message(layout_.info());
    const auto contents = resources_.storages.adopt(value);
    if (!contents.ok()) return contents.status();
    claim_.reset();
    made_[id_] = (*contents)->storages.front();
    upload_ = std::make_unique<Upload>(resources_.links, *contents, layout_, wake_);
    return true;
  }

  std::uint64_t id_;
  Layout layout_;
  std::int64_t left_;
  SpoolReader reader_;
  std::unique_ptr<Upload> upload_;
  absl::Status status_;
};

StorageList storages_in(const RebuildStep::Arrays& arrays) {
  StorageList storages;
  for (const auto& [id, storage] : arrays) storages.push_back(storage);
  return storages;
}

class Repeat : public RebuildStep {
 public:
  Repeat(Resources& resources, const Origin& origin, Arrays inputs, Wake wake)
      : RebuildStep(resources, storages_in(inputs), std::move(wake)),
        record_(origin.record),
        inputs_(std::move(inputs)),
        base_(resources.storages.temporary_base()) {
    const stored::Recipe& recipe = record_.job();
    internal::Submission& submission = *start_.mutable_submission();
    submission.set_job(recipe.job());
    *submission.mutable_workflow() = recipe.workflow();
    submission.set_streamed(recipe.has_batches());
    *submission.mutable_files() = recipe.files();
    submission.set_restarted(true);
    submission.set_replay_base(base_);
    for (const auto& [use, value] : recipe.inputs()) {
      change_arrays((*submission.mutable_inputs())[use] = from_stored(value),
                    [&](internal::StoredArray& array) {
                      const Storage& input = *inputs_.at(array.storage());
                      array.set_storage(input.id);
                      *array.mutable_layout() = input.layout;
                    });
    }
    for (const stored::Steer& steer : recipe.steers()) *start_.add_steers() = to_message(recipe.job(), steer);
    if (recipe.has_batches()) feed_.emplace(origin.spool, true, wake_).rewind(0);
    survey_.emplace(resources.links, submission, false, wake_);
  }

  absl::StatusOr<bool> advance() override {
    if (!execution_) {
      auto begun = begin();
      if (!begun.value_or(false)) return begun;
    }
    if (const absl::Status fed = feed_ ? feed_->pump(*execution_) : absl::OkStatus(); !fed.ok())
      execution_->stop(fed);
    if (!execution_->quiet()) return false;
    absl::Status verdict = execution_->verdict();
    execution_->retire(verdict.ok(), record_.job().keep_file_outputs());
    if (verdict.ok()) verdict = take_outputs();
    if (!verdict.ok()) return verdict;
    return true;
  }

 private:
  absl::StatusOr<bool> begin() {
    const auto& sized = survey_->result();
    if (!sized) return false;
    if (!sized->ok()) return sized->status();
    const JobSize size((*sized)->estimate(), resources_);
    auto granted = reserve([&] {
      Admission::Request request = size.request(residence_);
      request.subject = absl::StrCat("repeating job ", record_.job().job());
      return request;
    });
    if (!granted.value_or(false)) return granted;
    if (being_saved(residence_.storages(), wake_)) return false;
    survey_->stop_listening();
    execution_ = std::make_unique<Execution>(resources_, record_.job().job(), wake_);
    execution_->start(std::move(start_), size.array_bytes(), size.copy_bytes(**claim_->decision()));
    return true;
  }

  absl::Status take_outputs() {
    std::map<std::uint64_t, std::shared_ptr<Storage>> put_out;
    std::size_t listed = 0;  // the new arrays of the workflow's own outputs
    for (const auto& [key, value] : execution_->outputs(record_.job().keep_file_outputs())) {
      const auto contents = resources_.storages.adopt(value);
      if (!contents.ok()) return contents.status();
      for (const auto& storage : (*contents)->storages) {
        const bool added = put_out.emplace(storage->id, storage).second;
        listed += added && storage->id > base_ && record_.job().workflow().outputs().contains(key) ? 1 : 0;
      }
    }
    absl::Status differs = failure(v1::Error::DIVERGED, "it put out other arrays than the first time");
    for (const stored::Tiles& tiles : record_.arrays()) {
      const std::uint64_t id = tiles.storage();
      const bool in_place = inputs_.contains(id);
      const auto storage =
          in_place ? inputs_.at(id) : put_out[base_ + (id - storage_base(record_.job().job()))];
      if (!storage || !std::ranges::equal(storage->layout.shape(), tiles.layout().shape()) ||
          storage->layout.type() != tiles.layout().type()) {
        return differs;
      }
      listed -= in_place ? 0 : 1;
      made_[id] = storage;
    }
    return listed == 0 ? absl::OkStatus() : differs;
  }

  const stored::Origin record_;  // a copy, since the origin may be declared lost meanwhile
  const Arrays inputs_;
  const std::uint64_t base_;
  internal::StartJob start_;
  std::optional<Survey> survey_;
  std::unique_ptr<Execution> execution_;
  std::optional<BatchFeed> feed_;
};

}  // namespace

std::unique_ptr<RebuildStep> RebuildStep::load(Resources& resources, StorageList storages, Wake wake) {
  return std::make_unique<Load>(resources, std::move(storages), std::move(wake));
}

std::unique_ptr<RebuildStep> RebuildStep::upload(Resources& resources, const Origin& origin, Wake wake) {
  return std::make_unique<UploadAgain>(resources, origin, std::move(wake));
}

std::unique_ptr<RebuildStep> RebuildStep::repeat(Resources& resources, const Origin& origin, Arrays inputs,
                                                 Wake wake) {
  return std::make_unique<Repeat>(resources, origin, std::move(inputs), std::move(wake));
}

absl::StatusOr<bool> RebuildStep::reserve(const std::function<Admission::Request()>& request) {
  if (!claim_) {
    Admission::Request wish = request();
    wish.since = resources_.strand.now();
    wish.tenancy = &residence_;
    claim_.emplace(resources_.admission, std::move(wish), wake_);
  }
  const auto& decision = claim_->decision();
  if (!decision) return false;
  if (!decision->ok()) return decision->status();
  if (!work_) work_ = resources_.admission.note_work();
  return residence_.settled(wake_);
}

}  // namespace tileyard
