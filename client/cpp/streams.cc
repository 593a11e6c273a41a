// The calls of a Client that carry more than one message.
#include "client/cpp/client.h"
#include "client/cpp/connection.h"

namespace tileyard {
namespace {

// Ends a call that this side has given up on, so that the daemon drops what it has got so far.
template <class Stream>
absl::Status abandon(Connection::Call& call, Stream& stream, absl::Status why) {
  call.context()->TryCancel();
  (void)stream.Finish();
  return why;
}

template <class Message>
absl::Status read_all(Connection::Call& call, grpc::ClientReader<Message>& stream,
                      const Client::Sink<Message>& sink) {
  Message message;
  while (stream.Read(&message)) {
    if (absl::Status status = sink(message); !status.ok()) return abandon(call, stream, std::move(status));
  }
  return call.outcome(stream.Finish());
}

absl::StatusOr<v1::Job> final_state(absl::Status status, v1::Job last) {
  if (is_final(last)) return last;
  if (!status.ok()) return status;
  return absl::UnavailableError("the daemon ended the call before the job had ended");
}

}  // namespace

absl::StatusOr<v1::Job> Client::stream_job(const v1::SubmitJobRequest& request,
                                           const Source<v1::TaskBatch>& batches) const {
  Connection::Call call(*connection_, stop_);
  const auto stream = connection_->stub().StreamJob(call.context());
  v1::StreamJobRequest message;
  *message.mutable_open() = request;
  // A write fails once the job has ended; the replies then say why.
  while (stream->Write(message) && !message.close()) {
    message.Clear();
    const absl::StatusOr<bool> more = batches(*message.mutable_batch());
    if (!more.ok()) return abandon(call, *stream, more.status());
    if (*more) continue;
    message.Clear();
    message.set_close(true);
  }
  stream->WritesDone();
  v1::Job last;
  for (v1::Job job; stream->Read(&job);) last = job;
  return final_state(call.outcome(stream->Finish()), std::move(last));
}

absl::StatusOr<v1::Job> Client::watch_job(std::int64_t id, const Sink<v1::Job>& changes) const {
  Connection::Call call(*connection_, stop_);
  v1::WatchJobRequest request;
  request.set_id(id);
  const auto stream = connection_->stub().WatchJob(call.context(), request);
  v1::Job last;
  absl::Status status = read_all<v1::Job>(call, *stream, [&](const v1::Job& job) {
    last = job;
    return changes(job);
  });
  return final_state(std::move(status), std::move(last));
}

absl::Status Client::get_trace(std::int64_t id, const Sink<v1::TraceChunk>& chunks) const {
  Connection::Call call(*connection_, stop_);
  v1::GetTraceRequest request;
  request.set_id(id);
  return read_all(call, *connection_->stub().GetTrace(call.context(), request), chunks);
}

absl::StatusOr<v1::Array> Client::upload_array(const v1::Array& array,
                                               const Source<v1::UploadArrayRequest>& parts) const {
  Connection::Call call(*connection_, stop_);
  v1::Array stored;
  const auto stream = connection_->stub().UploadArray(call.context(), &stored);
  v1::UploadArrayRequest message;
  *message.mutable_array() = array;
  while (stream->Write(message)) {
    message.Clear();
    const absl::StatusOr<bool> more = parts(message);
    if (!more.ok()) return abandon(call, *stream, more.status());
    if (*more) continue;
    stream->WritesDone();
    break;
  }
  if (absl::Status status = call.outcome(stream->Finish()); !status.ok()) return status;
  return stored;
}

absl::Status Client::download_array(const v1::DownloadArrayRequest& request,
                                    const Sink<v1::DownloadArrayResponse>& parts) const {
  Connection::Call call(*connection_, stop_);
  return read_all(call, *connection_->stub().DownloadArray(call.context(), request), parts);
}

}  // namespace tileyard
