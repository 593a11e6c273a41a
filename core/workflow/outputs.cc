#include "core/workflow/outputs.h"
#include "core/causes.h"

namespace tileyard::workflow {
namespace {

void check_destination(const Destination& destination, const Value& value) {
  const std::string& key = destination.key;
  if (value.is_array()) {
    if (destination.file.empty() && destination.keep.empty() && !destination.reply) {
      throw invalid_input("the output ", key, " goes nowhere: give it a file, or {keep: NAME}");
    }
  } else if (value.is_record()) {
    const bool to_file = !destination.file.empty() || destination.download;
    if (!to_file && !destination.reply) return;
    for (const auto& [name, field] : value.record().fields()) {
      if (field.is_array())
        throw invalid_input(key,
                            " is a record, which can only be kept whole, under a name. Do that, or list its "
                            "arrays as outputs, such as ",
                            key, ".", name);
    }
    if (to_file)
      throw invalid_input(key,
                          " holds only scalars, which appear in the job's result and cannot go to a file");
  } else if (!destination.file.empty() || !destination.keep.empty()) {
    throw Error(kResultIsScalar,
                key + " is a scalar, which appears in the job's result: leave it out of the outputs");
  }
}

void report_scalars(Flow& flow, const std::string& key, const Value& value) {
  if (value.is_number() || value.is_text()) flow.report(key, value);
  if (!value.is_record()) return;
  for (const auto& [name, field] : value.record().fields())
    report_scalars(flow, concat(key, ".", name), field);
}

}  // namespace

void deliver_outputs(const Code& code, WorkflowRuntime& runtime, const Variables& variables,
                     Evaluator& evaluator) {
  Flow& flow = runtime.flow();
  // All are checked before any is written.
  std::vector<std::pair<const Destination*, Value>> results;
  for (const Destination& destination : code.destinations) {
    runtime.line = destination.line;
    const ty_value value = evaluator.evaluate(destination.value);
    if (value.kind != kUnknown)
      check_destination(destination,
                        results.emplace_back(&destination, Value::share(flow.raw(), value)).second);
    else if (likely_kind(value) != TY_ARRAY)
      check_destination(destination, 0);
    evaluator.settle();
  }
  std::set<const ty_array*> delivered;
  for (auto& result : results) {
    const Destination& destination = *result.first;
    Value& value = result.second;
    runtime.line = destination.line;
    report_scalars(flow, destination.key, value);
    if (destination.keep.empty() && !(destination.reply && value.is_array())) continue;
    value = evaluator.unshared(value, [&](const ty_array* array) {
      return delivered.contains(array) || variables.kept(array, destination.keep);
    });
    for (const ty_array* array : arrays_in(flow.raw(), value.raw())) delivered.insert(array);
    runtime.output(destination.key, value);
  }
  std::vector<WorkflowRuntime::FileOutput> files;
  for (const auto& [destination, value] : results) {
    if (!destination->file.empty())
      files.push_back({destination->key, value.array(), destination->file, destination->line});
  }
  runtime.save_outputs(files);
}

}  // namespace tileyard::workflow
