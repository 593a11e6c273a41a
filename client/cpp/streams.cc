// The calls of a Client that carry more than one message.
#include "client/cpp/client.h"
#include "client/cpp/connection.h"

namespace tileyard {
namespace {

using Call = Connection::Call;

// Of the tasks of one stream, which a restarted daemon needs again.
constexpr std::size_t kMaxKeptBytes = std::size_t{128} << 20;

// Ends a call that this side has given up on, so that the daemon drops what it has got so far.
template <class Stream>
absl::Status abandon(Call& call, Stream& stream, absl::Status why) {
  call.context()->TryCancel();
  (void)stream.Finish();
  return why;
}

// Sets `begun` before the sink sees anything.
template <class Message>
absl::Status read_all(Call& call, grpc::ClientReader<Message>& stream, const Client::Sink<Message>& sink,
                      bool& begun) {
  Message message;
  while (stream.Read(&message)) {
    begun = true;
    if (absl::Status status = sink(message); !status.ok()) return abandon(call, stream, std::move(status));
  }
  return call.outcome(stream.Finish());
}

// For a transfer, which can start over if its source or sink is untouched or can be rewound.
absl::Status transfer(Connection& connection, const std::stop_token& stop, const Client::Rewind& rewind,
                      const std::function<absl::Status(Call&, bool& begun)>& attempt) {
  bool begun = false;
  const auto from_the_start = [&](Call& call) {
    if (absl::Status status = std::exchange(begun, false) ? rewind() : absl::OkStatus(); !status.ok())
      return status;
    return attempt(call, begun);
  };
  return connection.persist(stop, from_the_start, [&] { return !begun || rewind != nullptr; });
}

absl::StatusOr<v1::Job> final_state(absl::Status status, v1::Job last) {
  if (is_final(last)) return last;
  if (!status.ok()) return status;
  return absl::UnavailableError("the daemon ended the call before the job had ended");
}

}  // namespace

absl::StatusOr<v1::Job> Client::stream_job(const v1::SubmitJobRequest& request,
                                           const Source<v1::TaskBatch>& batches) const {
  v1::StreamJobRequest opening;
  *opening.mutable_open() = request;
  if (request.request_id().empty()) opening.mutable_open()->set_request_id(new_request_id());
  v1::Job last;
  bool broken = false;
  std::vector<std::string> kept;
  std::size_t bytes = 0;
  const auto attempt = [&](Call& call) {
    broken = false;
    const auto stream = connection_->stub().StreamJob(call.context());
    bool open = stream->Write(opening) && stream->Read(&last);
    v1::StreamJobRequest message;
    // A write fails once the job has ended; the replies then say why.
    for (std::size_t next = 0; open && !message.close(); ++next) {
      message.Clear();
      if (next >= kept.size() || !message.ParseFromString(kept[next])) {
        const absl::StatusOr<bool> more = batches(*message.mutable_batch());
        if (!more.ok()) return abandon(call, *stream, more.status());
        if (!*more) message.clear_batch();
        message.set_close(!*more);
        bytes += sizeof(std::string) + message.ByteSizeLong();
        if (bytes <= kMaxKeptBytes) {
          kept.push_back(message.SerializeAsString());
        } else {
          kept.clear();
        }
      }
      open = stream->Write(message);
    }
    stream->WritesDone();
    for (v1::Job job; stream->Read(&job);) last = job;
    absl::Status status = call.outcome(stream->Finish());
    broken = call.cause() != Connection::Break::none;
    return status;
  };
  absl::Status status =
      connection_->persist(stop_, attempt, [&] { return bytes <= kMaxKeptBytes && !is_final(last); });
  // A longer stream cannot be sent again, but the job goes on if the daemon had all of it.
  if (bytes > kMaxKeptBytes && broken && !is_final(last)) return wait_job(last.id());
  return final_state(std::move(status), std::move(last));
}

absl::StatusOr<v1::Job> Client::watch_job(std::int64_t id, const Sink<v1::Job>& changes) const {
  v1::WatchJobRequest request;
  request.set_id(id);
  v1::Job last;
  const Sink<v1::Job> sink = [&](const v1::Job& job) {
    last = job;
    return changes(job);
  };
  bool begun = false;
  const auto attempt = [&](Call& call) {
    return read_all(call, *connection_->stub().WatchJob(call.context(), request), sink, begun);
  };
  absl::Status status = connection_->persist(stop_, attempt, [&] { return !is_final(last); });
  return final_state(std::move(status), std::move(last));
}

absl::Status Client::get_trace(std::int64_t id, const Sink<v1::TraceChunk>& chunks) const {
  v1::GetTraceRequest request;
  request.set_id(id);
  return transfer(*connection_, stop_, {}, [&](Call& call, bool& begun) {
    return read_all(call, *connection_->stub().GetTrace(call.context(), request), chunks, begun);
  });
}

absl::StatusOr<v1::Array> Client::upload_array(const v1::Array& array,
                                               const Source<v1::UploadArrayRequest>& parts,
                                               const Rewind& rewind) const {
  v1::Array stored;
  absl::Status status = transfer(*connection_, stop_, rewind, [&](Call& call, bool& begun) {
    const auto stream = connection_->stub().UploadArray(call.context(), &stored);
    v1::UploadArrayRequest message;
    *message.mutable_array() = array;
    while (stream->Write(message)) {
      message.Clear();
      begun = true;
      const absl::StatusOr<bool> more = parts(message);
      if (!more.ok()) return abandon(call, *stream, more.status());
      if (*more) continue;
      stream->WritesDone();
      break;
    }
    return call.outcome(stream->Finish());
  });
  if (!status.ok()) return status;
  return stored;
}

absl::Status Client::download_array(const v1::DownloadArrayRequest& request,
                                    const Sink<v1::DownloadArrayResponse>& parts,
                                    const Rewind& rewind) const {
  return transfer(*connection_, stop_, rewind, [&](Call& call, bool& begun) {
    return read_all(call, *connection_->stub().DownloadArray(call.context(), request), parts, begun);
  });
}

}  // namespace tileyard
