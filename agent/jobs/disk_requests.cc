#include "agent/jobs/disk_requests.h"

#include <spdlog/spdlog.h>

#include "agent/jobs/data_requests.h"
#include "agent/jobs/job_messages.h"

namespace tileyard {
namespace {

internal::AgentMessage answer(std::int64_t request, const SavedFiles& files = {}) {
  internal::AgentMessage message;
  internal::DiskResult& result = *message.mutable_disk_result();
  result.set_request(request);
  result.mutable_files()->Assign(files.paths.begin(), files.paths.end());
  result.set_bytes(files.bytes);
  result.set_written_bytes(files.written_bytes);
  return message;
}

internal::AgentMessage refusal(std::int64_t request, Reason reason, const std::string& why) {
  internal::AgentMessage message = answer(request);
  *message.mutable_disk_result()->mutable_error() = to_message(Failure{reason, why});
  return message;
}

}  // namespace

internal::AgentMessage ended_before_snapshot(std::int64_t request) {
  internal::AgentMessage message = answer(request);
  message.mutable_disk_result()->set_ended(true);
  return message;
}

JobCheckpoints::JobCheckpoints(WorkflowHost& workflow, SharedReads& reads, std::uint64_t run,
                               const std::vector<std::string>& snapshot)
    : workflow_(workflow) {
  try {
    const std::int64_t use = -static_cast<std::int64_t>(run);  // requests for arrays have the positive ones
    if (!snapshot.empty()) workflow.resume_from(reader_.emplace(reads, use, snapshot).mark());
  } catch (const Error& error) {
    fault_ = error.what();
  }
}

void JobCheckpoints::run(JobFlow& flow) noexcept {
  if (!fault_.empty()) flow.fail(kDamagedSnapshot, 0, fault_);
  if (reader_) reader_->resume(flow);
  if (!flow.stopped()) workflow_.run(flow);
}

void JobCheckpoints::save(Job& job, const internal::SaveJob& request, const SendToDaemon& send) {
  *saving_ = true;
  const auto reply = [saving = saving_, send](internal::AgentMessage message) {
    *saving = false;
    send(std::move(message));
  };
  const auto reached = [this, &job, request, reply] {
    // The daemon then keeps the job's earlier snapshot, and the checkpoint goes on.
    if (job.flow().reads().overflowed()) {
      spdlog::warn("job {} has read too many computed values for a new snapshot", request.job());
      return reply(ended_before_snapshot(request.request()));
    }
    std::vector<std::uint64_t> written;
    for (const auto& [id, array] : workflow_.inputs()) {
      if (in_snapshot(static_cast<PlannedArray&>(*array))) written.push_back(static_cast<std::uint64_t>(id));
    }
    const WorkflowMark mark = workflow_.mark();
    writer_.write(job.flow(), {request.request(), request.base(), request.path()}, mark,
                  [reply, written, mark, id = request.request(), used_plugins = job.flow().used_plugins](
                      const SavedFiles& files, const std::string& error) {
                    if (!error.empty())
                      return reply(error == SnapshotWriter::kStopped ? ended_before_snapshot(id)
                                                                     : refusal(id, kDiskFailed, error));
                    internal::AgentMessage message = answer(id, files);
                    message.mutable_disk_result()->mutable_written()->Assign(written.begin(), written.end());
                    message.mutable_disk_result()->set_batches(mark.batches);
                    message.mutable_disk_result()->set_used_plugins(used_plugins);
                    reply(std::move(message));
                  });
  };
  FlowStops::Cut cut{request.steps(), reached,
                     [reply, id = request.request()] { reply(ended_before_snapshot(id)); }};
  job.post([&job, cut = std::move(cut)] { job.flow().stops().cut_at(cut); });
}

void ArrayDisk::save(const internal::SaveArrays& request) {
  NumberedTiles arrays;
  try {
    for (const std::uint64_t storage : request.storages())
      arrays.emplace_back(StorageId{storage}, stored_tiles(storage, executor_));
  } catch (const Error& error) {
    return send_(refusal(request.request(), error.reason(), error.what()));
  }
  start(request.request(), [this, arrays = std::move(arrays), path = request.path()] {
    return save_arrays(arrays, path, executor_.self(), executor_.agents());
  });
}

void ArrayDisk::load(const internal::LoadArrays& request) {
  start(request.request(), [this, request] {
    NumberedTiles arrays;
    for (int k = 0; k < request.arrays_size(); ++k)
      arrays.emplace_back(StorageId{request.keys(k)}, zero_tiles(request.arrays(k).layout(), executor_));
    if (!request.files().empty())
      load_arrays(arrays, reads_, request.request(), {request.files().begin(), request.files().end()});
    for (int k = 0; k < request.arrays_size(); ++k)
      executor_.kept().put(StorageId{request.arrays(k).storage()}, std::move(arrays[k].second));
    return SavedFiles{};
  });
}

bool ArrayDisk::finish() {
  for (int attempt = 0; attempt < 100; ++attempt) {
    requests_.remove_if([](const Request& request) { return request.done.load(); });
    if (requests_.empty()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

void ArrayDisk::start(std::int64_t request, std::function<SavedFiles()> work) {
  requests_.remove_if([](const Request& earlier) { return earlier.done.load(); });
  Request& started = requests_.emplace_back();
  started.thread = std::jthread([this, request, work = std::move(work), &started]() mutable {
    internal::AgentMessage message;
    try {
      message = answer(request, work());
    } catch (const Error& error) {
      message = refusal(request, error.reason(), error.what());
    }
    work = nullptr;  // the daemon may count on the memory of the arrays as soon as it has dropped them
    send_(std::move(message));
    started.done = true;
  });
}

}  // namespace tileyard
