#include "daemon/state/disk_request.h"

#include "daemon/state/resources.h"

namespace tileyard {
namespace {

// A file stays until the last of its arrays has gone, so only small arrays share one.
constexpr Index kSharedFileBytes = 32 * kMebibyte;

}  // namespace

DiskRequest::DiskRequest(AgentLinks& links, internal::DaemonMessage message, Wake on_result)
    : id_(links.next_request()),
      answers_due_(links.agents()),
      on_result_(std::move(on_result)),
      listening_(links.listen(id_, *this, AgentLinks::Topic::disk)) {
  if (message.has_save_job()) message.mutable_save_job()->set_request(id_);
  if (message.has_save_arrays()) message.mutable_save_arrays()->set_request(id_);
  if (message.has_load_arrays()) message.mutable_load_arrays()->set_request(id_);
  links.broadcast(message);
}

absl::Status DiskRequest::status() const {
  return result_.has_error() ? as_status(result_.error()) : absl::OkStatus();
}

void DiskRequest::on_message(AgentId /*agent*/, internal::AgentMessage& message) {
  if (done()) return;
  const internal::DiskResult& part = message.disk_result();
  if (part.has_error() && !result_.has_error()) *result_.mutable_error() = part.error();
  result_.set_used_plugins(result_.used_plugins() || part.used_plugins());
  result_.set_ended(result_.ended() || part.ended());
  result_.mutable_files()->MergeFrom(part.files());
  result_.set_bytes(result_.bytes() + part.bytes());
  result_.set_written_bytes(result_.written_bytes() + part.written_bytes());
  for (const std::uint64_t storage : part.written()) {
    if (std::ranges::count(result_.written(), storage) == 0) result_.add_written(storage);
  }
  result_.set_batches(std::exchange(answered_, true) ? std::min(result_.batches(), part.batches())
                                                     : part.batches());
  if (--answers_due_ == 0) on_result_();
}

ArraySave::ArraySave(Resources& resources, const StorageList& storages, bool scratch, const Wake& wake)
    : resources_(resources), scratch_(scratch), work_(resources.admission.note_work()) {
  Part* shared = nullptr;
  Index shared_bytes = 0;
  for (const auto& storage : storages) {
    ++storage->saves;
    if (storage->total() > kSharedFileBytes / 2) {
      parts_.emplace_back().storages.push_back(storage);
      continue;
    }
    if (shared_bytes += storage->total(); shared == nullptr || shared_bytes > kSharedFileBytes) {
      shared = &parts_.emplace_back();
      shared_bytes = storage->total();
    }
    shared->storages.push_back(storage);
  }
  for (Part& part : parts_) {
    part.path = resources.archive.new_path(scratch);
    internal::DaemonMessage message;
    message.mutable_save_arrays()->set_path(*part.path);
    for (const auto& storage : part.storages) message.mutable_save_arrays()->add_storages(storage->id);
    part.request.emplace(resources.links, std::move(message), wake);
  }
}

ArraySave::~ArraySave() {
  for (const Part& part : parts_) {
    for (const auto& storage : part.storages) {
      --storage->saves;
      storage->changed.notify();
    }
  }
}

bool ArraySave::done() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.request->done(); });
}

absl::Status ArraySave::status() const {
  absl::Status status;
  for (const Part& part : parts_) status.Update(part.request->status());
  return status;
}

std::int64_t ArraySave::commit() {
  std::int64_t bytes = 0;
  for (const Part& part : parts_) {
    const internal::DiskResult& result = part.request->result();
    stored::Origin record;
    *record.mutable_saved() = Archive::describe(result.files(), scratch_, result.bytes());
    for (const auto& storage : part.storages) *record.add_arrays() = storage->tiles();
    const auto origin = resources_.lineage.add(std::move(record));
    for (const auto& storage : part.storages) resources_.storages.set_origin(*storage, origin);
    bytes += result.bytes();
  }
  return bytes;
}

}  // namespace tileyard
