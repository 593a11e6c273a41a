// The daemon's state behind its real methods, with agents that the test plays and a clock that it moves.
#pragma once

#include <google/protobuf/text_format.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <list>

#include "daemon/api/method.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/cluster/cluster.h"

namespace tileyard {

using Catch::Matchers::ContainsSubstring;
inline constexpr Index kBudget = 1000 * kMebibyte;

template <class Message>
Message parse(const std::string& text) {
  Message message;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(text, &message));
  return message;
}

// Both ends of a call. Messages are given in protobuf's text format.
class FakeCall : public Rpc {
 public:
  FakeCall(Strand& strand, Cluster& cluster, Method method);

  FakeCall& send(const std::string& text);
  FakeCall& end_stream();
  void disconnect();

  bool reading() const { return reading_; }
  bool finished() const { return outcome_.has_value(); }
  v1::Error error() const;
  std::size_t unsent() const override { return 0; }

  template <class Message>
  std::vector<Message> take() {
    std::vector<Message> messages(written_.size());
    for (std::size_t k = 0; k < messages.size(); ++k) REQUIRE(messages[k].ParseFromString(written_[k]));
    written_.clear();
    return messages;
  }
  template <class Message>
  Message last() {
    const std::vector<Message> messages = take<Message>();
    REQUIRE_FALSE(messages.empty());
    return messages.back();
  }

 private:
  bool is_owner() const override { return true; }
  void read() override { reading_ = true; }
  void write(const google::protobuf::MessageLite& message) override;
  void finish(const absl::Status& status) override;

  Strand& strand_;
  Method method_;
  std::unique_ptr<Handler> handler_;
  std::vector<std::string> written_;
  std::optional<absl::Status> outcome_;
  bool reading_ = true;
};

class ScriptedCluster {
 public:
  // With two agents unless told, which have not joined yet.
  explicit ScriptedCluster(Settings settings = {.agents = 2});
  ~ScriptedCluster();

  // `name` is a method's, without its service.
  FakeCall& call(const std::string& name, const std::string& request = "");
  // `changes` are merged into a good Register from host<agent>.
  FakeCall& join(int agent, const std::string& changes = "");
  ScriptedCluster& start();
  // After an epoch has ended, these agents come back, and get the ids 0, 1, ... The others do not.
  void reform(const std::vector<int>& agents, const std::string& changes = "");
  void skip(double seconds) { strand_.skip(Seconds(seconds)); }

  FakeCall& control(int agent) { return *controls_.at(agent); }
  void all_say(const std::string& message);
  // What an agent has been sent since the last look.
  std::vector<internal::DaemonMessage> orders(int agent) {
    return control(agent).take<internal::DaemonMessage>();
  }
  // The agents that have their configuration go through the rest of the handshake.
  void connect();
  // Answers every DataRequest that is due.
  void acknowledge_data();

  std::int64_t submit(const std::string& workflow, const std::string& fields = "");
  // Answers the job's survey, which must be due: its arrays take this many MiB on each agent.
  void size(std::int64_t job, Index mebibytes = 1);
  void succeed(std::int64_t job, const std::string& report = "");
  void fail(std::int64_t job, const std::string& report = "");
  // Uploads a replicated vector of zeros, and returns its storage.
  std::uint64_t upload(const std::string& name, Index mebibytes = 1, const std::string& fields = "");

  v1::Cluster cluster() { return call("GetCluster").last<v1::Cluster>(); }
  v1::Job job(std::int64_t id) { return call("GetJob", absl::StrCat("id: ", id)).last<v1::Job>(); }
  v1::Array array(const std::string& name) {
    return call("GetArray", "name: '" + name + "'").last<v1::Array>();
  }
  bool has_array(const std::string& name) { return state_->arrays().entries().contains(name); }
  Index used() { return state_->admission().used().at(0); }
  Cluster& state() { return *state_; }
  const std::string& stop_reason() const { return stop_reason_; }

 private:
  Strand strand_;
  std::unique_ptr<Cluster> state_;
  std::vector<Method> methods_ = all_methods();
  std::list<FakeCall> calls_;
  std::map<int, FakeCall*> controls_;
  std::vector<FakeCall*> data_;
  std::string stop_reason_;
};

// Workflows in text format.
inline constexpr const char* kNothing = "arrays { key: 'N' value { rows: '1' } }";
std::string reads(const std::string& name, const std::string& fields = "");
std::string writes(const std::string& name);
std::string makes(const std::string& name, const std::string& fields = "");
// The part of a JobReport that hands over the output of `makes`: a replicated vector of 1 MiB.
std::string made(std::uint64_t storage);

}  // namespace tileyard
