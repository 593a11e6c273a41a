// The two streams of an agent.

#include "daemon/api/handler.h"
#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

class Control : public HandlerOf<internal::AgentMessage> {
 public:
  using HandlerOf::HandlerOf;
  ~Control() override { cluster().membership().on_control_closed(call()); }

 private:
  void take(Request& message) override {
    cluster().membership().on_control(call(), message);
    call().read();
  }
  void on_end_of_stream() override { finish(absl::OkStatus()); }
};

class Data : public HandlerOf<internal::DataReply> {
 public:
  using HandlerOf::HandlerOf;
  ~Data() override { cluster().membership().on_data_closed(call()); }

 private:
  void take(Request& reply) override {
    if (!agent_) {
      if (refused(cluster().membership().on_data_opened(AgentId{reply.agent()}, call()))) return;
      agent_ = AgentId{reply.agent()};
    } else if (!cluster().links().take_reply(*agent_, reply)) {
      return finish(bad_input("no reply was due"));
    }
    call().read();
  }
  void on_end_of_stream() override { finish(absl::OkStatus()); }

  std::optional<AgentId> agent_;
};

}  // namespace

void add_link_methods(std::vector<Method>& methods) {
  constexpr std::string_view kLink = "/tileyard.internal.Link/";
  methods.push_back(handled_by<Control>("Control", Method::Access::owner, kLink));
  methods.push_back(handled_by<Data>("Data", Method::Access::owner, kLink));
}

}  // namespace tileyard
