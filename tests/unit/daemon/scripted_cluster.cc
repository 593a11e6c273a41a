#include "tests/unit/daemon/scripted_cluster.h"

#include "core/version.h"

namespace tileyard {
namespace {

std::string vector_of(Index mebibytes) {
  return absl::StrCat("layout { shape: ", mebibytes << 17,
                      " type: FLOAT64 tile_height: 131072 distribution: REPLICATED }");
}

}  // namespace

FakeCall::FakeCall(Strand& strand, Cluster& cluster, Method method)
    : strand_(strand), method_(std::move(method)) {
  strand_.run([&] {
    if (method_.access == Method::Access::work) cluster.note_use();
    handler_ = method_.open(cluster, *this);
  });
}

FakeCall& FakeCall::send(const std::string& text) {
  const std::unique_ptr<google::protobuf::MessageLite> message(method_.request->New());
  REQUIRE(google::protobuf::TextFormat::ParseFromString(
      text, static_cast<google::protobuf::Message*>(message.get())));
  REQUIRE((reading_ && !finished()));
  reading_ = false;
  strand_.run([&] { handler_->on_message(*message); });
  return *this;
}

FakeCall& FakeCall::end_stream() {
  REQUIRE((reading_ && !finished()));
  strand_.run([&] { handler_->on_end_of_stream(); });
  return *this;
}

void FakeCall::disconnect() {
  strand_.run([&] { finish(absl::CancelledError()); });
}

v1::Error FakeCall::error() const {
  const absl::Status status = outcome_.value_or(absl::OkStatus());
  REQUIRE_FALSE(status.ok());
  return as_error(status);
}

void FakeCall::write(const google::protobuf::MessageLite& message) {
  if (!finished()) written_.push_back(message.SerializeAsString());
}

void FakeCall::finish(const absl::Status& status) {
  if (finished()) return;
  outcome_ = status;
  strand_.defer([this] { handler_ = nullptr; });
}

ScriptedCluster::ScriptedCluster(Settings settings) {
  strand_.run([&] {
    state_ = std::make_unique<Cluster>(strand_, std::move(settings),
                                       [&](const auto& why) { stop_reason_ = why.text; });
  });
}

ScriptedCluster::~ScriptedCluster() {
  strand_.run([&] { state_->stop({"the test is over"}); });
  for (FakeCall& call : calls_) call.disconnect();
  strand_.run([&] { state_ = nullptr; });
}

FakeCall& ScriptedCluster::call(const std::string& name, const std::string& request) {
  const auto method =
      std::ranges::find_if(methods_, [&](const Method& m) { return m.path.ends_with("/" + name); });
  REQUIRE(method != methods_.end());
  return calls_.emplace_back(strand_, *state_, *method).send(request);
}

FakeCall& ScriptedCluster::join(int agent, const std::string& changes) {
  auto message = parse<internal::AgentMessage>(absl::StrCat(
      "registration { protocol: ", kProtocolVersion, " version: '", kVersion, "' identity: 'agent", agent,
      "' agent { host: 'host", agent, "' blas: 'Haswell' memory: ", kBudget,
      " } functions { name: 'touch' signature: 'touch(A: inout tile)' } }"));
  message.mutable_registration()->MergeFrom(parse<internal::Register>(changes));
  std::string text;
  REQUIRE(google::protobuf::TextFormat::PrintToString(message, &text));
  return *(controls_[agent] = &call("Control", text));
}

ScriptedCluster& ScriptedCluster::start() {
  for (int agent = 0; agent < state_->settings().agents; ++agent) join(agent);
  connect();
  REQUIRE(cluster().state() == v1::Cluster::READY);
  return *this;
}

void ScriptedCluster::reform(const std::vector<int>& agents, const std::string& changes) {
  std::map<int, FakeCall*> by_id;
  for (const int agent : agents) by_id.emplace(static_cast<int>(by_id.size()), &join(agent, changes));
  controls_ = by_id;
  skip(1);
  connect();
}

void ScriptedCluster::connect() {
  INFO(cluster().error().message());
  all_say("contact { route { number: 13 provider: 'tcp' } }");
  data_.clear();
  for (const auto& [agent, control] : controls_)
    data_.push_back(&call("Data", absl::StrCat("agent: ", agent)));
  all_say("ready {}");
}

void ScriptedCluster::all_say(const std::string& message) {
  for (const auto& [agent, control] : controls_) control->send(message);
}

void ScriptedCluster::acknowledge_data() {
  for (FakeCall* data : data_) {
    for (std::size_t due = data->take<internal::DataRequest>().size(); due > 0; --due) data->send("");
  }
}

std::int64_t ScriptedCluster::submit(const std::string& workflow, const std::string& fields) {
  FakeCall& submission = call("SubmitJob", absl::StrCat("workflow { ", workflow, " } ", fields));
  const auto replies = submission.take<v1::Job>();
  if (replies.empty()) FAIL(submission.error().message());
  return replies.front().id();
}

void ScriptedCluster::size(std::int64_t job, Index mebibytes) {
  REQUIRE(this->job(job).waiting_for().empty());
  std::string bytes;
  for (std::size_t k = 0; k < controls_.size(); ++k)
    absl::StrAppend(&bytes, " array_bytes: ", mebibytes << 20);
  control(static_cast<int>(job % std::ssize(controls_)))
      .send(absl::StrCat("survey_result { job: ", job, " estimate { exact: true tasks: 5", bytes, " } }"));
}

void ScriptedCluster::succeed(std::int64_t job, const std::string& report) {
  REQUIRE(this->job(job).state() == v1::Job::RUNNING);
  all_say(absl::StrCat("job_report { finished: true progress { job: ", job, " tasks: 2 } ", report, " }"));
}

void ScriptedCluster::fail(std::int64_t job, const std::string& report) {
  control(0).send(
      absl::StrCat("job_failure { job: ", job, " error { reason: SINGULAR index: 7 message: 'singular' } }"));
  all_say(absl::StrCat("job_report { progress { job: ", job, " } ", report, " }"));
}

std::uint64_t ScriptedCluster::upload(const std::string& name, Index mebibytes, const std::string& fields) {
  FakeCall& upload =
      call("UploadArray", absl::StrCat("array { name: '", name, "' ", vector_of(mebibytes), fields, " }"));
  if (upload.finished()) FAIL(upload.error().message());
  upload.end_stream();
  acknowledge_data();
  REQUIRE(upload.last<v1::Array>().state() == v1::Array::READY);
  return state_->arrays().entries().at(name)->contents->value.array().storage();
}

std::string reads(const std::string& name, const std::string& fields) {
  return absl::StrCat("arrays { key: 'A' value { use: '", name, "' ", fields, " } } ");
}

std::string writes(const std::string& name) { return reads(name) + "steps { call: 'touch(A[0,0])' } "; }

std::string makes(const std::string& name, const std::string& fields) {
  return absl::StrCat(kNothing, " outputs { key: 'N' value { keep: '", name, "' ", fields, " } } ");
}

std::string made(std::uint64_t storage) {
  return absl::StrCat("outputs { key: 'N' value { array { storage: ", storage, " ", vector_of(1), " } } } ");
}

}  // namespace tileyard
