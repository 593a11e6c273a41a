// What a running workflow needs from an agent, beyond the Flow that every routine has.
#pragma once

#include <tileyard/flow.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tileyard {
namespace v1 {
class TaskBatch;
}

// One job's view of its agent, used from the job's own stack. Like Flow's methods, these may suspend the job,
// and throw Stopped once it has failed or was cancelled. Bad input makes them throw Error.
class WorkflowRuntime {
 public:
  virtual ~WorkflowRuntime() = default;

  virtual Flow& flow() = 0;

  // The array or record that the cluster keeps under `use`, with `label` as its name in messages. A task that
  // writes to it fails the job unless it is `writable`. The same tiles always give the same array.
  virtual Value use(const std::string& use, const std::string& label, bool writable) = 0;
  // The kept array `use` was given up to a routine's `overwrite`, so the cluster forgets its name.
  virtual void consumed(const std::string& use) = 0;
  // Reads a matrix file. The file gives the shape and the type, and `spec` the rest.
  virtual Array load(const std::string& path, const ArraySpec& spec) = 0;
  // An array with these elements, row by row. They must last as long as the job.
  virtual Array constant(const ArraySpec& spec, std::span<const std::byte> elements) = 0;
  // Writes a matrix file, which appears whole or not at all.
  virtual void save(const Array& array, const std::string& path) = 0;
  // Hands the daemon an output with `keep` or `reply`, under its key in the workflow.
  virtual void output(const std::string& key, const Value& value) = 0;
  struct FileOutput {
    std::string key;
    Array array;
    std::string path;
    std::int32_t line;
  };
  // Writes the outputs that have a file. It comes last.
  virtual void save_outputs(const std::vector<FileOutput>& outputs) = 0;

  // Lets other work run. Call it about every thousand steps that make no call. In a survey, it returns false
  // once enough has been seen: loops should then end after two iterations, and `inexact` is implied.
  virtual bool breathe() = 0;
  // Tells a survey that its counts will not be the job's, because something depends on a computed value.
  virtual void inexact() = 0;
  // Call at the top of each iteration of an outermost loop or of a `repeat`. It returns the parameters that
  // change from here on, the same on every agent, or null.
  virtual const std::map<std::string, std::string>* enter_iteration() = 0;
  // Waits for the next tasks of a streamed job, which last until the next call. Null after the last, and at
  // once for a job that is not streamed.
  virtual const v1::TaskBatch* next_batch() = 0;

  // The line of the step being expanded. Tasks remember it, for when they fail.
  std::int32_t line = 0;
  // Set by the workflow while it runs. Puts a place before a message, as in "flow.yaml:12: ". With `now` the
  // failure is in the step being expanded, so loop values are added too: "flow.yaml:12 (k=3, i=4): ".
  // It must stay callable, without `now`, until the runtime is destroyed.
  std::function<std::string(std::int32_t line, bool now)> locate;
};

}  // namespace tileyard
