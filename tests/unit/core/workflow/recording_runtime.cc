#include "tests/unit/core/workflow/recording_runtime.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/text_format.h>

#include <deque>

#include "core/check.h"
#include "core/layout/layout.h"
#include "core/workflow/program.h"
#include "core/workflow/workflow_file.h"

struct ty_record {
  int references = 1;
  std::vector<std::pair<std::string, tileyard::Value>> fields;
};

namespace tileyard {
namespace {

Functions make_functions() {
  Functions functions;
  const auto add = [&](bool routine, std::initializer_list<const char*> texts) {
    for (const char* text : texts) {
      const Signature signature = Signature::parse(text, routine).value();
      (routine ? functions.routines : functions.kernels)[signature.name] = signature;
    }
  };
  add(false,
      {"potrf(A: inout tile)", "scal(X: inout tile, alpha: complex = 1)", "copy(X: in tile, Y: inout tile)",
       "trsm(A: in tile, B: inout tile, side: left|right = left, trans: n|t|c = n)",
       "gather(X: in tiles, Y: inout tile)", "tag(A: inout tile, n: integer = 0, note: text = none)"});
  add(true,
      {"fill(A: inout array, kind: zeros|ones|identity|random|normal|spd, seed: integer = 0)",
       "copy(A: array) -> array", "same(A: array) -> array", "norm(A: array) -> number",
       "add(A: any, B: any) -> array", "sqrt(A: array) -> array", "slice(A: array, rows: integer) -> array",
       "cholesky(A: array, overwrite: bool = false) -> array",
       "lu(A: array, overwrite: bool = false) -> record",
       "solve(A: any, B: array, overwrite: any = none) -> array",
       ("redistribute(A: array, tile: integer = 0, tile_width: integer = 0, grid_rows: integer = 0, "
        "grid_cols: integer = 0) -> array")});
  // As if plugins had taken these two names.
  for (const std::string name : {"multiply", "exp"}) {
    const Signature signature = Signature::parse(name + "(A: any, B: any = none) -> array", true).value();
    functions.add(name, signature);
    functions.add(built_in_name(name), signature);
  }
  return functions;
}

const Functions& functions() {
  static const Functions all = make_functions();
  return all;
}

struct FakeArray : ty_array {
  std::string label;
  int references = 1;
};

std::string show(const ty_value& value) {
  const auto axis = [](Index first, Index count) {
    return count == 1 ? concat(first) : concat(first, "..", first + count);
  };
  switch (value.kind) {
    case TY_INTEGER:
      return concat(value.as.integer);
    case TY_REAL:
      return concat(value.as.number[0]);
    case TY_COMPLEX:
      return value.as.number[1] == 0 ? concat(value.as.number[0])
                                     : concat(value.as.number[0], std::showpos, value.as.number[1], "j");
    case TY_TEXT:
      return value.as.text;
    case TY_ARRAY:
      return value.as.array->name;
    case TY_RECORD:
      return "record";
    case TY_TILES:
      return concat(value.as.tiles.array->name, "[", axis(value.as.tiles.row, value.as.tiles.rows), ",",
                    axis(value.as.tiles.col, value.as.tiles.cols), "]");
    default:
      return "";
  }
}

// Leaves out the arguments that have their defaults.
std::string show(const Signature& function, std::span<const ty_value> arguments) {
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = function.parameters[i];
    const std::string text = show(arguments[i]);
    if (!parameter.default_text)
      shown.push_back(text);
    else if (!text.empty() && text != show(parameter.fallback()))
      shown.push_back(parameter.name + "=" + text);
  }
  return concat(function.name, "(", absl::StrJoin(shown, ", "), ")");
}

class Recorder final : public WorkflowRuntime, private ty_flow {
 public:
  Recorder(const Scenario& scenario, Recording& recording)
      : ty_flow{&table(), scenario.survey ? 1 : 0}, scenario_(scenario), out_(recording) {}

  Flow& flow() override { return flow_; }
  Value use(const std::string& use, const std::string& label, bool /*writable*/) override {
    Value& kept = kept_[use];
    if (kept.empty()) kept = flow_.create({.rows = 4, .cols = 4, .tile_height = 2, .name = label});
    return kept;
  }
  void consumed(const std::string& use) override { note("consumed ", use); }
  Array load(const std::string& path, const ArraySpec& spec) override {
    note("load ", path);
    return flow_.create({.rows = 4, .cols = 4, .name = spec.name});
  }
  Array constant(const ArraySpec& spec, std::span<const std::byte> elements) override {
    note("constant of ", elements.size(), " bytes");
    return flow_.create(spec);
  }
  void save(const Array& array, const std::string& path) override { note("save ", array.name(), " ", path); }
  void save_outputs(const std::vector<FileOutput>& outputs) override {
    for (const FileOutput& file : outputs) save(file.array, file.path);
  }
  void output(const std::string& key, const Value& /*value*/) override { note("output ", key); }
  bool breathe() override {
    if (++breaths_ <= scenario_.breaths) return true;
    if (scenario_.survey) return false;
    out_.cancelled = true;
    throw Stopped{};
  }
  void inexact() override { out_.inexact = true; }
  const std::map<std::string, std::string>* enter_iteration() override {
    return ++iterations_ == scenario_.steer_at ? &scenario_.steering : nullptr;
  }
  const v1::TaskBatch* next_batch() override {
    if (batches_ == scenario_.batches.size()) return nullptr;
    check(google::protobuf::TextFormat::ParseFromString(scenario_.batches[batches_++], &batch_),
          "a batch parses");
    return &batch_;
  }

  void finish() {
    kept_.clear();
    check(live_arrays_ == 0, "a workflow releases every array");
  }

 private:
  static Recorder& of(ty_flow* flow) { return *static_cast<Recorder*>(flow); }
  static FakeArray& fake(const ty_array* array) {
    return *const_cast<FakeArray*>(static_cast<const FakeArray*>(array));
  }

  template <class... Parts>
  void note(const Parts&... parts) {
    constexpr std::size_t kMostCalls = 1000;
    if (out_.calls.size() < kMostCalls) out_.calls.push_back(concat(parts...));
  }

  int fail(const std::string& message) {
    out_.error = locate(line, true) + message;
    return 1;
  }

  int create(const ty_array& request, const ty_array*& created) {
    const absl::StatusOr<Layout> layout = Layout::resolve(request, 1);
    if (!layout.ok()) return fail(std::string(layout.status().message()));
    FakeArray& array =
        arrays_.emplace_back(FakeArray{layout->info(), request.name != nullptr ? request.name : "new"});
    array.name = array.label.c_str();
    out_.peak_arrays = std::max(out_.peak_arrays, ++live_arrays_);
    created = &array;
    return 0;
  }

  void count(const ty_value& value, int change) {
    if (value.kind == TY_ARRAY) {
      check(fake(value.as.array).references > 0, "a released array is not used");
      if ((fake(value.as.array).references += change) == 0) --live_arrays_;
    }
    if (value.kind == TY_RECORD && (value.as.record->references += change) == 0)
      value.as.record->fields.clear();
  }

  Value invoke(const Signature& routine, const ty_value* given, const char* const* names, int count) {
    std::vector<ty_value> arguments(routine.parameters.size());
    for (int i = 0; i < count; ++i) {
      const int position = names != nullptr && names[i] != nullptr ? routine.find(names[i]) : i;
      if (position >= 0) arguments[position] = given[i];
    }
    if (routine.name == "fill") return {};
    note(show(routine, arguments));
    if (routine.name == "norm") return norms_ < scenario_.norms.size() ? scenario_.norms[norms_++] : 0.0;
    const int overwrite = routine.find("overwrite");
    const bool reuses = routine.name == "same" ||
                        (overwrite > 0 && arguments[overwrite].as.integer == 1 && given[0].kind == TY_ARRAY);
    Value array =
        reuses ? Value::share(this, given[0]) : flow_.create({.rows = 4, .cols = 4, .tile_height = 2});
    if (routine.name != "lu") return array;
    return flow_.record("lu").set("LU", array).set("sign", -1);
  }

  static int call(ty_flow* f, const ty_kernel* kernel, const ty_value* arguments, int32_t count,
                  const ty_call_options* options) {
    std::string text = show(*reinterpret_cast<const Signature*>(kernel), std::span(arguments, count));
    if (options != nullptr && options->priority != 0) text += concat(" priority ", options->priority);
    if (options != nullptr && options->place.array != nullptr)
      text += " at " + show({TY_TILES, {.tiles = options->place}});
    of(f).note(text);
    return 0;
  }

  // Notes the same as its calls would.
  static int call_each(ty_flow* f, const ty_kernel* kernel, const ty_value* arguments, int32_t count,
                       const ty_call_options* options, const ty_loop* loop) {
    ++of(f).out_.ranges;
    std::vector<ty_value> values(arguments, arguments + count);
    ty_call_options moved = options != nullptr ? *options : ty_call_options{};
    const auto advance = [](ty_tile_range& tiles, const ty_steps& by) {
      tiles.row += by.row_by_i;
      tiles.col += by.col_by_i;
    };
    for (Index i = loop->i_begin; i < loop->i_end; ++i) {
      call(f, kernel, values.data(), count, &moved);
      advance(moved.place, loop->place_steps);
      for (int32_t k = 0; k < count; ++k) {
        if (values[k].kind == TY_TILES) advance(values[k].as.tiles, loop->steps[k]);
      }
    }
    return 0;
  }

  static const ty_host& table() {
    static const ty_host host{
        .fail_flow = [](ty_flow* f, int32_t, int64_t, const char* message) { return of(f).fail(message); },
        .find_kernel =
            [](ty_flow*, const char* name) {
              return reinterpret_cast<const ty_kernel*>(&functions().kernels.at(name));
            },
        .call = call,
        .invoke =
            [](ty_flow* f, const char* routine, const ty_value* arguments, const char* const* names,
               int32_t count, ty_value* result) {
              const Signature* found = find_function(functions().routines, routine, Supplier::user);
              if (found == nullptr) return of(f).fail(concat("no routine ", routine));
              *result = of(f).invoke(*found, arguments, names, count).give_up();
              return 0;
            },
        .create = [](ty_flow* f, const ty_array* request,
                     const ty_array** array) { return of(f).create(*request, *array); },
        .relabel =
            [](ty_flow*, const ty_array* array, int32_t, int32_t, const char* name) {
              fake(array).label = name;
              fake(array).name = fake(array).label.c_str();
              return 0;
            },
        .retain = [](ty_flow* f, const ty_value* value) { of(f).count(*value, 1); },
        .release = [](ty_flow* f, const ty_value* value) { of(f).count(*value, -1); },
        .fence =
            [](ty_flow* f) {
              of(f).note("fence");
              return 0;
            },
        .report =
            [](ty_flow* f, const char* name, const ty_value* value) {
              of(f).out_.scalars[name] = show(*value);
              ++of(f).out_.reports;
              return 0;
            },
        .record_create = [](ty_flow* f, const char*) { return &of(f).records_.emplace_back(); },
        .record_kind = [](const ty_record*) { return "lu"; },
        .record_set =
            [](ty_flow* f, ty_record* record, const char* name, const ty_value* value) {
              record->fields.emplace_back(name, Value::share(f, *value));
              return 0;
            },
        .record_field = [](const ty_record* record, int32_t position, ty_value* value) -> const char* {
          if (position >= std::ssize(record->fields)) return nullptr;
          return *value = record->fields[position].second.raw(), record->fields[position].first.c_str();
        },
        .call_each = call_each};
    return host;
  }

  const Scenario& scenario_;
  Recording& out_;
  Flow flow_{this};
  std::deque<FakeArray> arrays_;
  std::deque<ty_record> records_;
  std::map<std::string, Value> kept_;
  v1::TaskBatch batch_;
  int live_arrays_ = 0;
  int breaths_ = 0;
  std::int64_t iterations_ = 0;
  std::size_t norms_ = 0;
  std::size_t batches_ = 0;
};

}  // namespace

Recording record(const std::string& yaml, const Scenario& scenario) {
  const absl::StatusOr<v1::Workflow> workflow = parse_workflow(yaml, "f.yaml");
  if (!workflow.ok()) return {.error = std::string(workflow.status().message())};
  const auto compiled = Program::compile(*workflow, functions(), !scenario.batches.empty());
  if (const auto* error = std::get_if<WorkflowError>(&compiled))
    return {.error = error->message, .limit = error->limit};
  const Program& program = *std::get<0>(compiled);
  Recording recording{.written = absl::StrJoin(program.written(), ",")};
  Recorder recorder(scenario, recording);
  program.run(recorder);
  recorder.finish();
  return recording;
}

std::string steering_objection(const std::string& yaml, const std::string& name, const std::string& value) {
  const auto compiled = Program::compile(parse_workflow(yaml, "f.yaml").value(), functions(), false);
  return std::string(std::get<0>(compiled)->check_steering({{name, value}}).message());
}

}  // namespace tileyard
