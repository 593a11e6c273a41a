// What stands behind a routine's ty_flow: references, records and the checking of calls. What becomes of the
// arrays and tasks is up to a subclass, which either runs the job or surveys it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <tileyard/flow.h>

#include "agent/host/failure.h"
#include "agent/host/kernel_range.h"
#include "core/workflow/runtime.h"

struct ty_step;

struct ty_record {
  std::string kind;
  std::vector<std::pair<std::string, tileyard::Value>> fields;
  std::int32_t references = 1;
};

namespace tileyard {

// It belongs to the job's own stack. The methods that return int are those of ty_host.
class FlowHost : public ty_flow {
 public:
  FlowHost(const Registry& registry, AgentId self, std::int32_t agents, bool survey);
  FlowHost(const FlowHost&) = delete;
  FlowHost& operator=(const FlowHost&) = delete;
  virtual ~FlowHost() = default;

  static FlowHost& of(ty_flow* flow) { return *static_cast<FlowHost*>(flow); }

  const ty_kernel* find_kernel(std::string_view name);
  virtual int call(const ty_kernel* kernel, std::span<const ty_value> arguments,
                   const ty_call_options* options);
  int call_each(const ty_kernel* kernel, std::span<const ty_value> arguments, const ty_call_options* options,
                const ty_loop& loop);
  int invoke(std::string_view routine, std::span<const ty_value> arguments, const char* const* names,
             ty_value& result);
  int create(const ty_array& request, const ty_array*& array);
  int view(const ty_tile_range& tiles, const ty_array*& array);
  int relabel(FlowArray& array, Structure structure, std::int32_t dimensions, const char* name);
  void retain(const ty_value& value);
  void release(const ty_value& value);
  int read(FlowArray& array, Index row, Index col, Index count, void* elements);
  int report(const char* name, const ty_value& value);
  ty_record* create_record(const char* kind);
  int set_field(ty_record& record, const char* name, const ty_value& value);
  int input_file(const std::string& path, const char*& resolved, Index& bytes);
  int run_team(const ty_step& step);
  virtual int fence() = 0;
  virtual int remember(Index& /*number*/) { return stopped_ ? 1 : 0; }
  // Fails the job in the step being expanded. Returns non-zero.
  int fail(Reason reason, std::int64_t index, const std::string& message);

  // For a workflow.
  AgentId self() const { return self_; }
  std::int32_t agents() const { return agents_; }
  bool stopped() const { return stopped_; }
  // As `call`, and the task finds `context` in its BoundCall. That is no part of the flow's hash.
  int call_with_context(const ty_kernel& kernel, std::span<const ty_value> arguments, const void* context);
  // An array of the store, with one reference. A survey has no use for the tiles.
  virtual FlowArray& borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles) = 0;
  // This agent's tiles of the array, which are settled only between two fences.
  virtual std::shared_ptr<TileSet> tiles_of(const FlowArray& /*array*/) const { return nullptr; }
  // Whether it pins tiles one by one, and may have most of them on disk.
  virtual bool pages() const { return false; }
  // As WorkflowRuntime::breathe.
  virtual bool breathe() = 0;
  // Suspends the job until something from outside it makes `done` true, or it stops.
  virtual void await(absl::FunctionRef<bool()> done) = 0;
  // As `await`, and a step at which a checkpoint may be taken meanwhile.
  virtual void await_at_step(absl::FunctionRef<bool()> /*done*/) {}
  // Whether the job is being resumed, and has not got to its checkpoint: what it does here has been done.
  virtual bool skipping() const { return false; }
  // Counts the calls, and the waits above, that the program has passed. A checkpoint lies before one of them.
  std::uint64_t steps() const { return steps_; }
  // While skipping: goes straight to a later step.
  void jump_to(std::uint64_t step) { steps_ = step; }
  // Around the tasks of a stream. A resumed job passes over them, so they stay out of a snapshot's digest.
  virtual void set_streaming(bool /*streaming*/) {}
  // Suspends the job while `work` runs on another thread, and passes on what it throws.
  virtual void run_aside(absl::FunctionRef<void()> work) { work(); }
  // Of the calls so far, as the agents compare it.
  virtual std::uint64_t hash() const { return 0; }
  // As `stopped`, but any thread may call.
  virtual bool told_to_stop() const { return false; }
  // While set, calls are not steps, so no checkpoint falls among them, and they stay out of its digest.
  bool unbroken = false;
  // A grid that does not fit gives way to the default, since the job began on more agents.
  bool regrid = false;
  // As in ty_host.
  Index cache_bytes = 0;
  // Says where steps stand in their file. May be null.
  const WorkflowRuntime* origin = nullptr;
  // As Flow::input_file; throws Error. May be empty.
  std::function<InputFile(const std::string& path)> find_file;
  // Follows each outermost routine that has found a file; throws Error.
  std::function<void()> check_files;
  // What the program has called so far.
  bool used_plugins = false;
  bool used_team = false;

 protected:
  // With one reference. Null if the job has stopped.
  virtual FlowArray* add_array(const Layout& layout, std::string_view name) = 0;
  virtual void drop_array(FlowArray& array) = 0;
  virtual void add_task(const KernelCall& call) = 0;
  // Not empty, and every call of it has a place.
  virtual void add_range(const KernelRange& range) = 0;
  virtual void read_bytes(const Operand& tile, Index offset, std::span<std::byte> into) = 0;
  virtual void publish(const char* name, Value scalar) = 0;
  virtual void failed(Failure failure) = 0;
  virtual void team_step(const ty_step& step) = 0;
  // What the step takes of each agent's memory.
  static Index team_bytes(const ty_step& step);

  // Lets go of the records that a routine has leaked. Call when the program has returned.
  void forget_records() { records_.clear(); }
  // Puts the task's place in the workflow before its message.
  void locate(Failure& failure, bool now) const;
  std::int32_t line() const { return origin != nullptr ? origin->line : 0; }

  // Tells a call's kernel and its scalar arguments from any others.
  static std::uint64_t identity_of(const ty_kernel& kernel, std::span<const ty_value> arguments) {
    return arguments.size() <= kernel.tile_parameters.size() ? kernel.id : with_scalars(kernel.id, arguments);
  }

  // Whether a routine of a user's plugin is running, or has invoked the one that is.
  bool in_plugin_routine() const { return plugin_depth_ > 0; }

  bool stopped_ = false;
  std::uint64_t steps_ = 0;

 private:
  int refuse(const std::string& message) { return fail(Reason::invalid_input, 0, message); }
  int refuse_argument(const ty_kernel& kernel, std::span<const ty_value> arguments, std::int32_t position);
  // False, with the job failed, if its tiles are not all stored.
  bool follow(const ty_tile_range& origin, const ty_steps& steps, const IndexSpace& space,
              RangeOperand& operand);
  int check_found_files();
  static std::uint64_t with_scalars(std::uint64_t identity, std::span<const ty_value> arguments);

  const Registry& registry_;
  const AgentId self_;
  const std::int32_t agents_;
  const void* context_ = nullptr;  // during call_with_context
  int depth_ = 0;
  bool found_files_ = false;
  int plugin_depth_ = 0;
  Supplier caller_ = Supplier::user;  // of the innermost routine, or of the workflow
  absl::flat_hash_map<ty_record*, std::unique_ptr<ty_record>> records_;
};

}  // namespace tileyard
