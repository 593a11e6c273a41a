#include "daemon/membership/agent_links.h"

#include "daemon/strand/clocks.h"

namespace tileyard {
namespace {

// 0 if it is about no one job.
std::int64_t job_of(const internal::AgentMessage& message) {
  switch (message.kind_case()) {
    case internal::AgentMessage::kSurveyResult:
      return message.survey_result().job();
    case internal::AgentMessage::kJobFailure:
      return message.job_failure().job();
    case internal::AgentMessage::kJobReport:
      return message.job_report().progress().job();
    case internal::AgentMessage::kBatchTaken:
      return message.batch_taken().job();
    case internal::AgentMessage::kHeld:
      return message.held().job();
    case internal::AgentMessage::kJobTrace:
      return message.job_trace().job();
    default:
      return 0;
  }
}

std::pair<AgentLinks::Topic, std::int64_t> subject_of(const internal::AgentMessage& message) {
  if (message.has_array_places()) return {AgentLinks::Topic::places, 0};
  if (message.has_paused()) return {AgentLinks::Topic::pause, message.paused().job()};
  if (message.has_disk_result()) return {AgentLinks::Topic::disk, message.disk_result().request()};
  if (message.has_file_checksums()) return {AgentLinks::Topic::files, message.file_checksums().job()};
  return {AgentLinks::Topic::job, job_of(message)};
}

}  // namespace

// Requests are numbered from the clock, since agents remember those of an earlier daemon.
AgentLinks::AgentLinks() : requests_(steady_nanoseconds()) {}

void AgentLinks::reset(std::int32_t agents, const absl::Status& status) {
  for (const Link& link : std::exchange(links_, std::vector<Link>(agents))) {
    if (link.data != nullptr) link.data->finish(status);
  }
}

void AgentLinks::attach_control(AgentId agent, Rpc& call, std::int64_t sent) {
  links_[index_of(agent)].control = &call;
  links_[index_of(agent)].sent = sent;
}

void AgentLinks::attach_data(AgentId agent, Rpc& call) { links_[index_of(agent)].data = &call; }

std::optional<AgentId> AgentLinks::owner_of_data(const Rpc& call) const {
  const auto found = std::ranges::find(links_, &call, &Link::data);
  if (found == links_.end()) return std::nullopt;
  return static_cast<AgentId>(found - links_.begin());
}

void AgentLinks::send(AgentId agent, const internal::DaemonMessage& message) {
  if (index_of(agent) >= agents()) return;
  Link& link = links_[index_of(agent)];
  if (link.control == nullptr) return;
  link.control->write(message);
  ++link.sent;
  if (message.has_retire_job() || message.has_drop_array()) link.sync = link.sent;
}

void AgentLinks::broadcast(const internal::DaemonMessage& message) {
  for (std::int32_t agent = 0; agent < agents(); ++agent) send(AgentId{agent}, message);
}

void AgentLinks::request(AgentId agent, internal::DataRequest& request, OnReply on_reply) {
  Link& link = links_[index_of(agent)];
  if (link.data == nullptr) return;
  request.set_sync(link.sync);
  link.data->write(request);
  link.replies_due.push_back(std::move(on_reply));
}

bool AgentLinks::take_reply(AgentId agent, internal::DataReply& reply) {
  auto& due = links_[index_of(agent)].replies_due;
  if (due.empty()) return false;
  const OnReply on_reply = std::move(due.front());
  due.pop_front();
  on_reply(reply);
  return true;
}

Handle AgentLinks::listen(std::int64_t id, JobListener& listener, Topic topic) {
  const std::pair subject(topic, id);
  listeners_[subject] = &listener;
  return Handle([this, subject] { listeners_.erase(subject); });
}

void AgentLinks::deliver(AgentId agent, internal::AgentMessage& message) {
  if (message.has_heartbeat()) {
    for (auto& progress : *message.mutable_heartbeat()->mutable_jobs()) {
      const auto found = listeners_.find(std::pair(Topic::job, progress.job()));
      if (found != listeners_.end()) found->second->on_progress(agent, progress);
    }
  } else if (const auto found = listeners_.find(subject_of(message)); found != listeners_.end()) {
    found->second->on_message(agent, message);
  }
}

}  // namespace tileyard
