// The RPCs that the daemon serves, apart from the transport that carries them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/calls/rpc.h"

namespace tileyard {

class Cluster;

// Serves one call. It is destroyed once the call is finished or the client has gone, so its destructor is
// where unfinished work is undone. Owned by the strand.
class Handler {
 public:
  virtual ~Handler() = default;

  // `message` is of the method's request type, and may be emptied.
  virtual void on_message(google::protobuf::MessageLite& message) = 0;
  // The client has ended its stream normally, after at least one message.
  virtual void on_end_of_stream() {}
  // A written message has left the queue.
  virtual void on_sent() {}
};

struct Method {
  enum class Access : std::uint8_t {
    monitor,  // either token
    owner,    // the cluster's token
    work,     // the same, and it starts the idle time again
  };

  std::string path;  // "/package.Service/Name"
  Access access;
  const google::protobuf::MessageLite* request;  // of the type that the client sends
  std::unique_ptr<Handler> (*open)(Cluster& cluster, Rpc& call);
};

// Each adds the methods of one file.
void add_cluster_methods(std::vector<Method>& methods);
void add_job_methods(std::vector<Method>& methods);
void add_job_control_methods(std::vector<Method>& methods);
void add_array_methods(std::vector<Method>& methods);
void add_transfer_methods(std::vector<Method>& methods);
void add_link_methods(std::vector<Method>& methods);
void add_standard_methods(std::vector<Method>& methods);

inline std::vector<Method> all_methods() {
  std::vector<Method> methods;
  for (const auto add : {add_cluster_methods, add_job_methods, add_job_control_methods, add_array_methods,
                         add_transfer_methods, add_link_methods, add_standard_methods}) {
    add(methods);
  }
  return methods;
}

}  // namespace tileyard
