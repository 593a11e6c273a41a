// The sequential program of kernel calls that a routine writes.
//
// Every agent runs the same routine, so its calls may depend only on shapes, tile sizes, parameters and what
// `read` returns. Any method may suspend the routine and resume it on another thread, so use no thread-local
// state, and call none from a catch block. Each throws Stopped once the job has failed or was cancelled.
#pragma once

#include <tileyard/value.h>

#include <atomic>
#include <initializer_list>
#include <span>

namespace tileyard {

// Names a kernel, built in or from any plugin: `const Kernel gemm("gemm");`.
class Kernel {
 public:
  constexpr explicit Kernel(const char* name) noexcept : name_(name) {}

  const ty_kernel* find(ty_flow* flow) const {
    const ty_kernel* kernel = found_.load(std::memory_order_relaxed);
    if (kernel != nullptr) return kernel;
    kernel = flow->host->find_kernel(flow, name_);
    if (kernel == nullptr) throw Stopped{};
    found_.store(kernel, std::memory_order_relaxed);
    return kernel;
  }

 private:
  const char* name_;
  mutable std::atomic<const ty_kernel*> found_{nullptr};
};

// `{.priority = 3}`, or `{.place = a(i, j)}` to run where that tile lives.
using CallOptions = ty_call_options;

// An argument of Flow::invoke, by position or as {"name", value}.
struct Argument {
  template <class T>
  Argument(const T& given) : value(given) {}  // NOLINT(google-explicit-constructor)
  Argument(const char* parameter, Value given) : name(parameter), value(std::move(given)) {}

  const char* name = nullptr;
  Value value;
};

struct InputFile {
  const char* path = nullptr;  // in full; it lasts as long as the job
  Index bytes = 0;
};

namespace detail {

// Sets only the fields in use, since this is on every task's path.
template <class T>
void pack(ty_value& value, const T& given) {
  if constexpr (std::is_same_v<T, ty_tile_range>) {
    value.kind = TY_TILES;
    value.as.tiles = given;
  } else if constexpr (std::is_same_v<T, RunningTiles>) {
    value.kind = TY_TILES;
    value.as.tiles = given.origin;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    value.kind = TY_INTEGER;
    value.as.integer = static_cast<Index>(given);
  } else if constexpr (std::is_floating_point_v<T>) {
    value.kind = TY_REAL;
    value.as.number[0] = given;
  } else if constexpr (std::is_same_v<T, std::string>) {
    value.kind = TY_TEXT;
    value.as.text = given.c_str();
  } else if constexpr (std::is_convertible_v<T, const char*>) {
    value.kind = TY_TEXT;
    value.as.text = given;
  } else if constexpr (std::is_same_v<T, Value>) {
    value = given.raw();
  } else {
    value.kind = TY_COMPLEX;
    value.as.number[0] = given.real();
    value.as.number[1] = given.imag();
  }
}

inline ty_steps steps_of(const RunningTiles& tiles) { return tiles.steps; }
template <class T>
ty_steps steps_of(const T& /*fixed*/) {
  return {};
}

}  // namespace detail

class Flow {
 public:
  explicit Flow(ty_flow* flow) : flow_(flow) {}

  // Adds one task. Arguments go by position, and those left out take their defaults.
  template <class... Arguments>
  void call(const Kernel& kernel, const Arguments&... arguments) {
    submit(nullptr, kernel, arguments...);
  }
  template <class... Arguments>
  void call(const CallOptions& options, const Kernel& kernel, const Arguments&... arguments) {
    submit(&options, kernel, arguments...);
  }

  // Adds a task for each turn of the loop, and means the same as those calls in that order. But an agent
  // spends time only on the tasks that it runs or supplies, if each operand is one tile and the tiles that
  // are written lie apart from those of the other operands.
  template <class... Arguments>
  void call_each(const Loop& loop, const Kernel& kernel, const Arguments&... arguments) {
    ty_value values[sizeof...(Arguments)];
    ty_value* next = values;
    (detail::pack(*next++, arguments), ...);
    const ty_steps steps[] = {detail::steps_of(arguments)...};
    call_each_packed(loop, kernel, values, steps);
  }
  // The same for arguments whose number is known only when it runs. Each has its steps.
  void call_each_packed(const Loop& loop, const Kernel& kernel, std::span<const ty_value> values,
                        const ty_steps* steps) {
    const CallOptions options{loop.priority, loop.place.origin};
    const ty_loop raw{loop.i.begin,   loop.i.end,    loop.j.begin, loop.j.end,
                      loop.least_gap, loop.most_gap, steps,        loop.place.steps};
    detail::check(host().call_each(flow_, kernel.find(flow_), values.data(),
                                   static_cast<std::int32_t>(values.size()), &options, &raw));
  }

  // Runs a routine, built in or from any plugin: `flow.invoke("cholesky", {a, {"overwrite", true}})`.
  Value invoke(const char* routine, std::span<const Argument> arguments) {
    std::vector<ty_value> values;
    std::vector<const char*> names;
    for (const Argument& argument : arguments) {
      values.push_back(argument.value.raw());
      names.push_back(argument.name);
    }
    ty_value result{};
    detail::check(host().invoke(flow_, routine, values.data(), names.data(),
                                static_cast<std::int32_t>(values.size()), &result));
    return Value::adopt(flow_, result);
  }
  Value invoke(const char* routine, std::initializer_list<Argument> arguments) {
    return invoke(routine, std::span(arguments.begin(), arguments.size()));
  }

  // A temporary array with unspecified contents. Its memory is freed after its last reference and last task.
  Array create(const ArraySpec& spec) {
    ty_array request{spec.rows,
                     spec.cols,
                     spec.tile_height,
                     spec.tile_width,
                     0,
                     0,
                     static_cast<std::int32_t>(spec.type),
                     static_cast<std::int32_t>(spec.structure),
                     static_cast<std::int32_t>(spec.distribution),
                     spec.grid_rows,
                     spec.grid_cols,
                     spec.dimensions,
                     spec.name.empty() ? nullptr : spec.name.c_str()};
    if (spec.dimensions > 2) std::ranges::copy(spec.extents, request.extents);
    ty_value value{TY_ARRAY, {}};
    detail::check(host().create(flow_, &request, &value.as.array));
    return Value::adopt(flow_, value).array();
  }

  // These tiles of an array, as an array of their own: `flow.view(a(Span{k, n}, Span{k, n}))`. Kernels and
  // routines take it like any other, but a team step does not, and a workflow must be given a copy. Of a
  // triangle, it starts on the diagonal or lies wholly off it.
  Array view(const ty_tile_range& tiles) {
    ty_value value{TY_ARRAY, {}};
    detail::check(host().view(flow_, &tiles, &value.as.array));
    return Value::adopt(flow_, value).array();
  }

  // Changes what the stored tiles mean for later tasks: between lower and symmetric, vector and column, or
  // the name. Earlier tasks keep the description that they were called with.
  void relabel(const Array& array, Structure structure, std::int32_t dimensions, const char* name = nullptr) {
    detail::check(
        host().relabel(flow_, &array.info(), static_cast<std::int32_t>(structure), dimensions, name));
  }

  Record record(const std::string& kind) {
    return Value::adopt(flow_, {TY_RECORD, {.record = host().record_create(flow_, kind.c_str())}}).record();
  }

  // Waits for computed elements, from (row, col) down, within one tile. They are the same on every agent.
  // A survey leaves `elements` as they are: preset the values that lead to the most memory and to no failure.
  template <class T>
  void read(const Array& array, Index row, Index col, std::span<T> elements) {
    if (array.type() != type_of<T>) throw invalid_input(array.name(), " does not hold ", name_of(type_of<T>));
    detail::check(
        host().read(flow_, &array.info(), row, col, static_cast<Index>(elements.size()), elements.data()));
  }
  template <class T>
  T read(const Array& array, Index row, Index col, T assumed) {
    read(array, row, col, std::span<T>(&assumed, 1));
    return assumed;
  }

  // For a number that depends on the cluster, such as a side of the grid. Calls may depend on the result,
  // which a job that resumes on another cluster is given again.
  Index remember(Index number) {
    detail::check(host().remember(flow_, &number));
    return number;
  }

  // 0 for a job that fits in memory. For one that pages, the bytes of tiles that all agents together keep in
  // memory, by which a routine may order its calls so that it reads less from disk.
  Index cache_bytes() const { return host().cache_bytes(flow_); }
  // Waits until every earlier task has finished on every agent.
  void fence() { detail::check(host().fence(flow_)); }

  // Puts a number or a text among the job's named scalars.
  void report(const std::string& name, const Value& value) {
    const ty_value raw = value.raw();
    detail::check(host().report(flow_, name.c_str(), &raw));
  }

  // A file under a data root, for tasks or team programs to read. Name it in a survey too.
  InputFile input_file(const std::string& path) {
    InputFile file;
    detail::check(host().input_file(flow_, path.c_str(), &file.path, &file.bytes));
    return file;
  }

  // True in the pass that sizes a job before it starts. No task runs then, so keep iterations few.
  bool surveying() const { return flow_->surveying != 0; }
  ty_flow* raw() const { return flow_; }

 private:
  const ty_host& host() const { return *flow_->host; }

  template <class... Arguments>
  void submit(const CallOptions* options, const Kernel& kernel, const Arguments&... arguments) {
    ty_value values[sizeof...(Arguments)];
    ty_value* next = values;
    (detail::pack(*next++, arguments), ...);
    detail::check(host().call(flow_, kernel.find(flow_), values, sizeof...(Arguments), options));
  }

  ty_flow* flow_;
};

}  // namespace tileyard
