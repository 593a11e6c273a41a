// Follows a job's program without running a task, to find its faults early and what it needs on every agent.
#pragma once

#include <map>

#include "agent/host/flow_host.h"
#include "agent/host/task_host.h"
#include "agent/survey/flow_observer.h"
#include "agent/survey/graph_writer.h"
#include "agent/survey/rehearsal.h"
#include "agent/survey/tile_moves.h"
#include "core/plan/paging_shares.h"

namespace tileyard {

struct SurveyCounts {
  Index tasks = 0;
  double flops = 0;
  std::vector<Index> array_bytes;  // the peak, by agent
  std::vector<Index> input_bytes;  // by agent
  PagingNeeds needs;
  bool packed = false;
  // Of each compressed matrix that a rehearsal has sampled, the figures by their names.
  std::vector<std::map<std::string, double>> forecasts;
  Index moved_bytes = 0;
  bool exact = true;
};

// It belongs to the thread that runs the program, but any thread may set `stopping`.
class Surveyor final : public FlowHost, public TaskGround {
 public:
  // A `thorough` survey also counts moved bytes, and looks at far more calls. `graph` may be null.
  Surveyor(const Registry& registry, std::int32_t agents, bool thorough, GraphWriter* graph);
  ~Surveyor() override { forget_records(); }

  int fence() override;
  FlowArray& borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles) override;
  bool breathe() override;
  void await(absl::FunctionRef<bool()> /*done*/) override {}
  void fail_task(Failure failure) override { fail(failure.reason, failure.index, failure.message); }

  SurveyCounts counts;
  std::optional<Failure> failure;
  FlowObserver* observer = nullptr;
  std::optional<Rehearsal> rehearsal;

 private:
  struct SurveyedArray : FlowArray {
    using FlowArray::FlowArray;
    std::vector<Index> bytes;  // by agent
    Index largest_tile = 0;
    bool own = false;  // the job has created it
  };

  FlowArray* add_array(const Layout& layout, std::string_view name) override;
  void drop_array(FlowArray& array) override;
  void add_task(const KernelCall& call) override;
  void add_range(const KernelRange& range) override;
  void read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) override;
  void team_step(const ty_step& step) override;
  void publish(const char* name, Value scalar) override;
  void failed(Failure cause) override { failure = std::move(cause); }

  SurveyedArray& track(const Layout& layout, std::string_view name, bool input);
  // Binds the call, and gives its flops. The job fails if it is at fault.
  double inspect(const KernelCall& call);
  void count_bytes(std::span<const Operand> operands, AgentId place);
  void measure_task(std::span<const Operand> operands, AgentId place);
  void note_task(Index bytes, Index copied_bytes);
  void note_call();
  // Whether there is patience left for looking closely.
  bool spend(Index effort);

  const bool thorough_;
  GraphWriter* const graph_;
  Index patience_;
  bool plugin_has_read_ = false;
  std::map<std::string, double> forecast_;  // for the next packed array
  BoundCall bound_;
  std::optional<TileMoves> moves_;  // in a thorough survey
  std::vector<Index> live_bytes_;
  Index live_tiles_ = 0;
  std::uint64_t arrays_added_ = 0;
  absl::flat_hash_map<FlowArray*, std::unique_ptr<SurveyedArray>> arrays_;
};

}  // namespace tileyard
