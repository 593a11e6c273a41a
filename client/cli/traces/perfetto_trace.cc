#include "client/cli/traces/perfetto_trace.h"

#include <absl/strings/str_format.h>

#include <algorithm>

#include "client/cli/terminal/json.h"

namespace tileyard {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

// Exact, so that slices which touch do not overlap.
std::string microseconds(std::int64_t nanoseconds) {
  return absl::StrFormat("%d.%03d", nanoseconds / 1000, nanoseconds % 1000);
}

// The main thread owns it.
class TraceWriter {
 public:
  TraceWriter(const Timeline& timeline, const std::function<void(std::string_view)>& write)
      : timeline_(timeline),
        write_(write),
        kernels_(timeline.kernels.begin(), timeline.kernels.end()),
        last_row_(timeline.agents.size()) {}

  void run() {
    const Json about = JsonObject{{"format", 1},
                                  {"job", timeline_.job},
                                  {"name", timeline_.name},
                                  {"state", timeline_.state},
                                  {"dropped", timeline_.dropped()}};
    text_ = R"({"displayTimeUnit":"ns","otherData":)" + about.text() + R"(,"traceEvents":[)";
    for (std::size_t id = 0; id < timeline_.agents.size(); ++id) {
      const Timeline::Agent& agent = timeline_.agents[id];
      process_ = id + 1;  // viewers take 0 for the idle process
      describe("process", process_, absl::StrFormat("agent %d on %s", id, agent.host));
      for (std::size_t core = 0; core < agent.cores.size(); ++core) add_core(core, agent.cores[core]);
      add_transfers(id, agent.transfers);
    }
    write_(text_ + "\n]}\n");
  }

 private:
  void add(std::size_t row, const std::string& members) {
    absl::StrAppendFormat(&text_, R"(%s{"pid":%d,"tid":%d,%s})", separator_, process_, row, members);
    separator_ = ",\n";
    if (text_.size() >= kPieceBytes) write_(std::exchange(text_, {}));
  }

  void describe(std::string_view kind, std::size_t row, const std::string& name) {
    add(row, absl::StrFormat(R"("ph":"M","name":"%s_name","args":{"name":%s})", kind, Json(name).text()));
    add(row, absl::StrFormat(R"("ph":"M","name":"%s_sort_index","args":{"sort_index":%d})", kind, row));
  }

  std::size_t add_row(const std::string& name) {
    describe("thread", ++last_row_, name);
    return last_row_;
  }

  void add_core(std::size_t index, const Timeline::Core& core) {
    const std::size_t row = add_row(absl::StrFormat("core %d", index));
    for (const Timeline::Task& task : core) {
      add(row,
          absl::StrFormat(R"("ph":"X","cat":"task","name":%s,"ts":%s,"dur":%s,"args":{"flops":%s%s})",
                          kernels_[task.kernel].text(), microseconds(task.start), microseconds(task.duration),
                          Json(task.flops).text(),
                          task.suspended > 0 ? R"(,"suspended_us":)" + microseconds(task.suspended) : ""));
    }
  }

  void add_transfers(std::size_t to, const std::vector<Timeline::Transfer>& transfers) {
    struct Lane {
      std::size_t row;
      std::int64_t free_from;
    };
    std::vector<Lane> lanes;
    std::size_t shared_row = 0;
    for (const Timeline::Transfer& transfer : transfers) {
      const std::string members = absl::StrFormat(
          R"("cat":"transfer","name":"from agent %d","ts":%s,"args":{"from":%d,"to":%d,"bytes":%d})",
          transfer.from, microseconds(transfer.start), transfer.from, to, transfer.bytes);
      if (transfer.duration == 0) {
        if (shared_row == 0) shared_row = add_row("shared memory");
        add(shared_row, R"("ph":"i","s":"t",)" + members);
        continue;
      }
      auto lane = std::ranges::find_if(lanes, [&](const Lane& it) { return it.free_from <= transfer.start; });
      if (lane == lanes.end())
        lane = lanes.insert(lane, {add_row(absl::StrFormat("fabric %d", lanes.size())), 0});
      lane->free_from = transfer.end();
      add(lane->row, absl::StrFormat(R"("ph":"X","dur":%s,%s)", microseconds(transfer.duration), members));
    }
  }

  const Timeline& timeline_;
  const std::function<void(std::string_view)>& write_;
  const std::vector<Json> kernels_;
  // As on Linux, no thread has the number of another thread or process.
  std::size_t last_row_;
  std::size_t process_ = 0;
  std::string text_;
  std::string_view separator_ = "\n";
};

}  // namespace

void write_perfetto_trace(const Timeline& timeline, const std::function<void(std::string_view)>& write) {
  TraceWriter(timeline, write).run();
}

}  // namespace tileyard
