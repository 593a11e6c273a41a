// Gives a workflow what it needs beyond a flow: kept arrays, files, outputs, steering and streamed tasks.
#pragma once

#include <tileyard/internal/link.pb.h>

#include <deque>

#include "agent/checkpoint/job_snapshots.h"
#include "agent/executor/executor.h"
#include "agent/files/npy_files.h"
#include "core/workflow/program.h"

namespace tileyard {

// What is the same for all workflows of an agent.
struct WorkflowSetting {
  Functions functions;
  DataRoots roots;
  std::string cluster;  // with the epoch, for the names of unfinished files
  Index epoch = 1;
  bool checkpoints = false;  // whether any may be taken
  std::int32_t cores = 1;
};

Functions functions_of(const Registry& registry);

// It belongs to the job's driver, or to a survey's thread, and must outlive the job's tasks.
class WorkflowHost final : public WorkflowRuntime {
 public:
  struct Output {
    std::string key;
    std::string record_kind;  // empty for an array
    // An array's one field has no name.
    std::vector<std::pair<std::string, FlowArray*>> arrays;
    std::vector<std::pair<std::string, Value>> scalars;
    bool only_to_file = false;
  };

  // Checks the workflow, and takes a share in its inputs. A survey has no `executor`.
  WorkflowHost(const WorkflowSetting& setting, internal::Submission submission, Executor* executor);

  TileSets input_tiles() const;
  // The job's program.
  void run(FlowHost& host) noexcept;

  // Where the program is, and before it runs, where it was at the checkpoint that it resumes from.
  WorkflowMark mark() const {
    return {iterations_, mark_.batches, mark_.steps_before_batch, mark_.tasks_before_batch};
  }
  void resume_from(const WorkflowMark& mark) { mark_ = mark; }

  // Steering: see Hold in link.proto.
  void hold() { held_ = true; }
  void steer(const internal::Steer& steer);
  Index iterations() const { return std::max(iterations_, mark_.iterations); }
  bool ended() const { return ended_; }
  // The daemon bounds how many wait here.
  void add_batch(internal::Batch batch) { batches_.push_back(std::move(batch)); }
  std::function<void()> batch_taken;
  // Called for each array of an output while the program still holds it.
  std::function<void(const std::string& key, bool whole, FlowArray&)> putting_out;

  // The arrays last only if `putting_out` has seen to that.
  const std::vector<Output>& outputs() const { return outputs_; }
  const std::map<StorageId, FlowArray*>& inputs() const { return borrowed_; }
  const std::vector<std::string>& consumed() const { return consumed_; }
  bool exact() const { return exact_; }
  // Once only the outputs' files are left to write: the flow's hash then, and whether all tasks have
  // finished.
  const std::optional<std::uint64_t>& results_hash() const { return results_hash_; }
  bool computed() const { return computed_; }
  const internal::Submission& submission() const { return submission_; }
  InputFiles& input_files() { return inputs_; }
  const InputFiles& input_files() const { return inputs_; }
  NpyFiles& files() { return files_; }

 private:
  Flow& flow() override { return flow_; }
  Value use(const std::string& use, const std::string& label, bool writable) override;
  void consumed(const std::string& use) override { consumed_.push_back(use); }
  Array load(const std::string& path, const ArraySpec& spec) override;
  Array constant(const ArraySpec& spec, std::span<const std::byte> elements) override;
  void save(const Array& array, const std::string& path) override;
  void save_outputs(const std::vector<FileOutput>& outputs) override;
  void output(const std::string& key, const Value& value) override;
  bool breathe() override;
  void inexact() override { exact_ = false; }
  const std::map<std::string, std::string>* enter_iteration() override;
  const v1::TaskBatch* next_batch() override;

  Value borrow(const internal::StoredArray& stored, const std::string& label, bool writable);

  const internal::Submission submission_;
  std::variant<std::unique_ptr<Program>, WorkflowError> program_;
  std::map<StorageId, std::shared_ptr<TileSet>> input_tiles_;
  InputFiles inputs_;
  NpyFiles files_;
  std::optional<NpyWriter::Place> writing_place_;
  FlowHost* host_ = nullptr;
  Flow flow_{nullptr};

  std::map<StorageId, FlowArray*> borrowed_;
  std::vector<std::string> consumed_;
  std::vector<Output> outputs_;
  bool exact_ = true;
  bool ended_ = false;
  std::optional<std::uint64_t> results_hash_;
  bool computed_ = false;

  Index iterations_ = 0;
  bool held_ = false;
  std::map<Index, std::map<std::string, std::string>> steers_;  // by iteration
  std::map<std::string, std::string> steering_;

  WorkflowMark mark_;
  std::deque<internal::Batch> batches_;
  bool batch_in_hand_ = false;  // the first
};

}  // namespace tileyard
