#include "daemon/state/restoration_step.h"

#include <tileyard/v1/tileyard.pb.h>

#include "core/workflow/messages.h"
#include "daemon/journal/stored_value.h"
#include "daemon/state/batch_feed.h"
#include "daemon/state/job_size.h"
#include "daemon/state/survey.h"
#include "daemon/state/upload.h"

namespace tileyard {
namespace {

internal::StoredArray stored_array(std::uint64_t storage, const v1::Layout& layout) {
  internal::StoredArray array;
  array.set_storage(storage);
  *array.mutable_layout() = layout;
  return array;
}

class Load : public RestorationStep {
 public:
  Load(Resources& resources, const Origin& origin, const std::vector<std::uint64_t>& storages, Wake wake)
      : RestorationStep(resources, std::move(wake)), origin_(origin) {
    for (const std::uint64_t storage : storages)
      made_[storage] = to_message(regridded(origin.layout_of(storage), resources.links.agents()).info());
  }

  absl::StatusOr<bool> advance() override {
    if (auto granted = reserve_made(); !granted.value_or(false)) return granted;
    if (!request_) {
      std::vector<internal::StoredArray> arrays;
      arrays.reserve(made_.size());
      for (const auto& [storage, layout] : made_) arrays.push_back(stored_array(storage, layout));
      request_.emplace(resources_.links, load_message(resources_.archive, origin_, arrays), wake_);
    }
    if (request_->done() && !request_->status().ok()) return request_->status();
    return request_->done();
  }

 private:
  const Origin& origin_;
  std::optional<DiskRequest> request_;
};

class Fill : public RestorationStep {
 public:
  Fill(Resources& resources, const stored::Tiles& tiles, const SpoolFile* upload, Wake wake)
      : RestorationStep(resources, std::move(wake)),
        layout_(regridded(tiles.layout(), resources.links.agents())),
        left_(upload == nullptr ? 0 : upload->records()) {
    made_[tiles.storage()] = to_message(layout_.info());
    if (upload != nullptr) reader_.emplace(*upload, 0, wake_);
  }

  absl::StatusOr<bool> advance() override {
    if (auto granted = reserve_made(); !granted.value_or(false)) return granted;
    if (!upload_) {
      auto contents = std::make_shared<Contents>();
      *contents->value.mutable_array() = stored_array(made_.begin()->first, made_.begin()->second);
      upload_.emplace(resources_.links, std::move(contents), layout_, wake_);
    }
    while (status_.ok() && left_ > 0 && upload_->has_room()) {
      v1::UploadArrayRequest request;
      const absl::StatusOr<bool> arrived = reader_->take(request);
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
  Layout layout_;
  std::int64_t left_;
  std::optional<SpoolReader> reader_;
  std::optional<Upload> upload_;
  absl::Status status_;
};

class Repeat : public RestorationStep {
 public:
  Repeat(Resources& resources, const Origin& origin, const Layouts& held, Wake wake)
      : RestorationStep(resources, std::move(wake)),
        record_(origin.record),
        input_bytes_(resources.links.agents(), 0) {
    const stored::Recipe& recipe = record_.job();
    internal::Submission& submission = *start_.mutable_submission();
    submission.set_job(recipe.job());
    *submission.mutable_workflow() = recipe.workflow();
    submission.set_streamed(recipe.has_batches());
    *submission.mutable_files() = recipe.files();
    submission.set_restarted(true);
    submission.set_replay(true);
    for (const auto& [use, value] : recipe.inputs()) {
      change_arrays(
          (*submission.mutable_inputs())[use] = from_stored(value),
          [&](internal::StoredArray& array) { *array.mutable_layout() = held.at(array.storage()); });
    }
    const std::int32_t agents = resources.links.agents();
    for (const auto& [storage, number] : recipe.origins())
      add_to(input_bytes_, layout_from(held.at(storage), agents).value().bytes_by_agent(agents));
    for (const stored::Steer& steer : recipe.steers()) *start_.add_steers() = to_message(recipe.job(), steer);
    if (recipe.has_batches()) feed_.emplace(origin.spool, true, wake_).rewind(0);
    survey_.emplace(resources.links, submission, false, wake_);
  }

  absl::StatusOr<bool> advance() override {
    const auto& sized = survey_->result();
    if (!sized) return false;
    if (!sized->ok()) return sized->status();
    const JobSize size((*sized)->estimate(), resources_);
    auto granted = reserve([&] {
      Admission::Request request = size.request(input_bytes_);
      request.subject = absl::StrCat("repeating job ", record_.job().job());
      return request;
    });
    if (!granted.value_or(false)) return granted;
    if (!execution_) {
      survey_->stop_listening();
      execution_.emplace(resources_, record_.job().job(), wake_)
          .start(std::move(start_), size.array_bytes(), size.copy_bytes(**claim_->decision()));
    }
    if (const absl::Status fed = feed_ ? feed_->pump(*execution_) : absl::OkStatus(); !fed.ok())
      execution_->stop(fed);
    if (!execution_->quiet()) return false;
    absl::Status verdict = execution_->verdict();
    execution_->retire(verdict.ok());
    if (verdict.ok()) verdict = take_outputs();
    if (!verdict.ok()) return verdict;
    return true;
  }

 private:
  absl::Status take_outputs() {
    for (const auto& [key, value] : execution_->outputs()) {
      for (const auto& [field, array] : arrays_of(value)) made_[array->storage()] = array->layout();
    }
    absl::Status differs = failure(v1::Error::DIVERGED, "it put out other arrays than the first time");
    for (const auto& [key, value] : execution_->outputs()) {
      if (!record_.job().workflow().outputs().contains(key)) continue;
      for (const auto& [field, array] : arrays_of(value)) {
        if (std::ranges::count(record_.arrays(), array->storage(), &stored::Tiles::storage) == 0)
          return differs;
      }
    }
    for (const stored::Tiles& tiles : record_.arrays()) {
      const auto found = made_.find(tiles.storage());
      const bool same = found == made_.end()
                            ? record_.job().origins().contains(tiles.storage())
                            : std::ranges::equal(found->second.shape(), tiles.layout().shape()) &&
                                  found->second.type() == tiles.layout().type();
      if (!same) return differs;
    }
    return absl::OkStatus();
  }

  const stored::Origin record_;  // a copy, since the origin may be declared lost meanwhile
  BytesByAgent input_bytes_;
  internal::StartJob start_;
  std::optional<Survey> survey_;
  std::optional<Execution> execution_;
  std::optional<BatchFeed> feed_;
};

}  // namespace

std::unique_ptr<RestorationStep> RestorationStep::load(Resources& resources, const Origin& origin,
                                                       const std::vector<std::uint64_t>& storages,
                                                       Wake wake) {
  return std::make_unique<Load>(resources, origin, storages, std::move(wake));
}

std::unique_ptr<RestorationStep> RestorationStep::fill(Resources& resources, const stored::Tiles& tiles,
                                                       const SpoolFile* upload, Wake wake) {
  return std::make_unique<Fill>(resources, tiles, upload, std::move(wake));
}

std::unique_ptr<RestorationStep> RestorationStep::repeat(Resources& resources, const Origin& origin,
                                                         const Layouts& held, Wake wake) {
  return std::make_unique<Repeat>(resources, origin, held, std::move(wake));
}

absl::StatusOr<bool> RestorationStep::reserve(const std::function<Admission::Request()>& request) {
  if (!claim_) claim_.emplace(resources_.admission, request(), wake_);
  const auto& decision = claim_->decision();
  if (decision && !decision->ok()) return decision->status();
  return decision.has_value();
}

absl::StatusOr<bool> RestorationStep::reserve_made() {
  return reserve([&] {
    const std::int32_t agents = resources_.links.agents();
    Admission::Request request{.subject = "restoring an array", .need = BytesByAgent(agents, 0)};
    for (const auto& [storage, layout] : made_)
      add_to(request.need, layout_from(layout, agents).value().bytes_by_agent(agents));
    return request;
  });
}

}  // namespace tileyard
