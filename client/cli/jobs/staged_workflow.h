// A workflow whose files may be of any format and anywhere on this machine.
#pragma once

#include <map>
#include <set>
#include <string>

#include "client/cli/transfers/transfer.h"

namespace tileyard {

// Agents get the files that they can reach. The others are uploaded before the job, or downloaded after it.
// The main thread owns it, and it runs once.
class StagedWorkflow {
 public:
  // Opens every file, so that a missing input or an unwritable output fails before anything has started.
  explicit StagedWorkflow(v1::SubmitJobRequest request);

  // Whether it reads arrays that a cluster keeps, and whether it leaves some there.
  bool uses_kept_arrays() const;
  bool keeps_arrays() const;

  // Loads every file in a job of its own, so that the workflow's job is timed with its inputs resident.
  void load_inputs_first() { load_first_ = true; }
  // Keeps routines from reusing the memory of uploaded and loaded inputs by themselves.
  void preserve_inputs() { preserve_inputs_ = true; }

  // Returns the job once it has succeeded and its files are written; otherwise it throws a Failure.
  v1::Job run(Session& session);
  // The same, for a job that `run` has submitted in an earlier process.
  v1::Job rejoin(const Session& session, const v1::Job& job);
  // Returns the job once it is queued. It needs nothing more from this process.
  v1::Job detach(Session& session);

 private:
  void stage_inputs(Session& session);
  void download_outputs(const Session& session, const v1::Job& job);

  v1::SubmitJobRequest request_;
  // By their keys in the workflow.
  std::map<std::string, SourceFile> inputs_;
  std::map<std::string, OutputFile> outputs_;
  bool load_first_ = false;
  bool preserve_inputs_ = false;
};

// The layout that a source asks for, as far as that is plain from its text and the workflow's parameters.
v1::Layout requested_layout(const v1::ArraySource& source, const v1::Workflow& workflow);

// Runs a command's workflow in the cluster that the arguments lead to. That is a private one only if the
// workflow has nothing to do with kept arrays.
v1::Job run_for_command(StagedWorkflow& workflow, const Arguments& arguments);

}  // namespace tileyard
