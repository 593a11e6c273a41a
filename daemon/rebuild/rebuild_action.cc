#include "daemon/rebuild/rebuild_action.h"

#include <tileyard/v1/tileyard.pb.h>

#include "core/workflow/messages.h"
#include "daemon/arrays/upload.h"
#include "daemon/calls/failure.h"
#include "daemon/durability/spool_file.h"
#include "daemon/execution/batch_feed.h"
#include "daemon/execution/execution.h"
#include "daemon/execution/job_size.h"
#include "daemon/execution/survey.h"
#include "daemon/journal/stored_value.h"

namespace tileyard {
namespace {

constexpr const char* kSubject = "restoring an array";

class Load : public RebuildAction {
 public:
  explicit Load(std::unique_ptr<Reservation> memory) : memory_(std::move(memory)) {}

  absl::StatusOr<bool> advance() override {
    return memory_->reserve([] { return Admission::Request{kSubject}; });
  }

 private:
  std::unique_ptr<Reservation> memory_;
};

class UploadAgain : public RebuildAction {
 public:
  UploadAgain(AgentLinks& links, StorageTable& storages, std::unique_ptr<Reservation> memory,
              const Origin& origin, Wake wake)
      : links_(links),
        storages_(storages),
        memory_(std::move(memory)),
        wake_(std::move(wake)),
        id_(origin.record.arrays(0).storage()),
        layout_(layout_for_agents(origin.layout_of(id_), links.agents())),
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
    auto granted = memory_->reserve(
        [&] { return Admission::Request{kSubject, {.total = layout_.bytes_by_agent(links_.agents())}}; });
    if (!granted.value_or(false)) return granted;
    internal::StoredValue value;
    value.mutable_array()->set_storage(storages_.temporary_base());
    *value.mutable_array()->mutable_layout() = to_message(layout_.info());
    const auto contents = storages_.adopt(value);
    if (!contents.ok()) return contents.status();
    memory_->release();
    made_[id_] = (*contents)->storages.front();
    upload_ = std::make_unique<Upload>(links_, *contents, layout_, wake_);
    return true;
  }

  AgentLinks& links_;
  StorageTable& storages_;
  std::unique_ptr<Reservation> memory_;
  Wake wake_;
  std::uint64_t id_;
  Layout layout_;
  std::int64_t left_;
  SpoolReader reader_;
  std::unique_ptr<Upload> upload_;
  absl::Status status_;
};

StorageList storages_in(const RebuildAction::Arrays& arrays) {
  StorageList storages;
  for (const auto& [id, storage] : arrays) storages.push_back(storage);
  return storages;
}

class Repeat : public RebuildAction {
 public:
  Repeat(Dispatcher& dispatcher, StorageTable& storages, std::unique_ptr<Reservation> memory,
         const Origin& origin, Arrays inputs, Wake wake)
      : dispatcher_(dispatcher),
        storages_(storages),
        memory_(std::move(memory)),
        wake_(std::move(wake)),
        record_(origin.record),
        inputs_(std::move(inputs)),
        base_(storages.temporary_base()) {
    const stored::Recipe& recipe = record_.job();
    internal::Submission& submission = *start_.mutable_submission();
    submission.set_job(recipe.job());
    *submission.mutable_workflow() = recipe.workflow();
    submission.set_streamed(recipe.has_batches());
    *submission.mutable_files() = recipe.files();
    submission.set_restarted(true);
    submission.set_replay_base(base_);
    for (const auto& [use, value] : recipe.inputs()) {
      internal::StoredValue& renumbered = (*submission.mutable_inputs())[use];
      renumbered = from_stored(value);
      change_arrays(renumbered, [&](internal::StoredArray& array) {
        const Storage& input = *inputs_.at(array.storage());
        array.set_storage(input.id);
        *array.mutable_layout() = input.layout;
      });
    }
    for (const stored::Steer& steer : recipe.steers()) *start_.add_steers() = to_message(recipe.job(), steer);
    if (recipe.has_batches()) {
      feed_.emplace(origin.spool, true, wake_);
      feed_->rewind(0);
    }
    survey_ = dispatcher.survey(submission, wake_);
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
    const JobSize size =
        dispatcher_.size_of((*sized)->estimate(), memory_->inputs().bytes(),
                            record_.job().outgrown() ? JobSize::Paging::forced : JobSize::Paging::if_needed);
    auto granted = memory_->reserve([&] {
      if (!size.pins()) memory_->inputs().hold();
      Admission::Request request = size.request();
      request.subject = absl::StrCat("repeating job ", record_.job().job());
      return request;
    });
    if (!granted.value_or(false)) return granted;
    if (being_saved(memory_->inputs().storages(), wake_)) return false;
    survey_->stop_listening();
    execution_ = dispatcher_.follow(record_.job().job(), wake_);
    start_.mutable_submission()->set_cache_bytes(size.cache_bytes());
    execution_->start(std::move(start_), size, memory_->slack());
    return true;
  }

  absl::Status take_outputs() {
    std::map<std::uint64_t, std::shared_ptr<Storage>> put_out;
    std::size_t listed = 0;  // the new arrays of the workflow's own outputs
    const auto adopted = execution_->adopt_outputs(storages_, record_.job().keep_file_outputs());
    if (!adopted.ok()) return adopted.status();
    for (const auto& [key, contents] : *adopted) {
      for (const auto& storage : contents->storages) {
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

  Dispatcher& dispatcher_;
  StorageTable& storages_;
  std::unique_ptr<Reservation> memory_;
  Wake wake_;
  const stored::Origin record_;  // a copy, since the origin may be declared lost meanwhile
  const Arrays inputs_;
  const std::uint64_t base_;
  internal::StartJob start_;
  std::unique_ptr<Survey> survey_;
  std::unique_ptr<Execution> execution_;
  std::optional<BatchFeed> feed_;
};

}  // namespace

std::unique_ptr<RebuildAction> RebuildActions::load(StorageList storages, const Wake& wake) const {
  return std::make_unique<Load>(reservation(std::move(storages), wake));
}

std::unique_ptr<RebuildAction> RebuildActions::upload(const Origin& origin, const Wake& wake) const {
  return std::make_unique<UploadAgain>(links_, storages_, reservation({}, wake), origin, wake);
}

std::unique_ptr<RebuildAction> RebuildActions::repeat(const Origin& origin, RebuildAction::Arrays inputs,
                                                      const Wake& wake) const {
  auto memory = reservation(storages_in(inputs), wake);
  return std::make_unique<Repeat>(dispatcher_, storages_, std::move(memory), origin, std::move(inputs), wake);
}

}  // namespace tileyard
