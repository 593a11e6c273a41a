#include "agent/host/flow_host.h"

#include <boost/container/static_vector.hpp>

#include "agent/host/host_table.h"
#include "agent/team/step.h"
#include "core/plan/mixed.h"
#include "core/signature/suggestion.h"

namespace tileyard {
namespace {

// Of routines that call routines. A runaway recursion must not overflow the job's stack.
constexpr int kMaxDepth = 200;
// More than any agent has, and far from overflowing.
constexpr Index kMostTeamBytes = Index{1} << 56;

template <class Function>
std::string unknown(const char* what, std::string_view name, const FunctionTable<Function>& table) {
  std::vector<std::string> known;
  known.reserve(table.size());
  for (const auto& entry : table) known.push_back(entry.first);
  return concat("there is no ", what, " '", without_prefix(name), "'",
                suggestion(without_prefix(name), known));
}

bool is_scalar(const ty_value& value) { return value.kind >= TY_INTEGER && value.kind <= TY_TEXT; }

Operand operand_of(const ty_tile_range& range, bool written = false, bool blank = false) {
  return through_view(
      {&FlowArray::of(range.array), range.row, range.col, range.rows, range.cols, written, blank});
}

bool is_tiles(std::span<const ty_value> arguments, std::int32_t position) {
  return position < std::ssize(arguments) && arguments[position].kind == TY_TILES;
}

bool all_moderate(std::initializer_list<Index> numbers) {
  return std::ranges::all_of(numbers,
                             [](Index x) { return x >= -IndexSpace::kLargest && x <= IndexSpace::kLargest; });
}

bool is_view(const ty_value& value) {
  return value.kind == TY_ARRAY && FlowArray::of(value.as.array).view().whole != nullptr;
}

bool holds_a_view(const ty_value& value) {
  if (value.kind != TY_RECORD) return is_view(value);
  return std::ranges::any_of(value.as.record->fields,
                             [](const auto& field) { return is_view(field.second.raw()); });
}

}  // namespace

FlowHost::FlowHost(const Registry& registry, AgentId self, std::int32_t agents, bool survey)
    : ty_flow{&host_table(), survey ? 1 : 0}, registry_(registry), self_(self), agents_(agents) {}

const ty_kernel* FlowHost::find_kernel(std::string_view name) {
  const ty_kernel* kernel = find_function(registry_.kernels(), name, caller_);
  if (kernel == nullptr) refuse(unknown("kernel", name, registry_.kernels()));
  used_plugins = used_plugins || (kernel != nullptr && kernel->supplier == Supplier::user);
  return kernel;
}

std::uint64_t FlowHost::with_scalars(std::uint64_t identity, std::span<const ty_value> arguments) {
  for (const ty_value& argument : arguments) {
    if (argument.kind == TY_TILES) continue;
    identity = mixed(identity, argument.kind);
    if (argument.kind == TY_INTEGER) identity = mixed(identity, argument.as.integer);
    if (argument.kind == TY_REAL || argument.kind == TY_COMPLEX)
      identity = mixed(identity, std::bit_cast<std::uint64_t>(argument.as.number[0]));
    if (argument.kind == TY_COMPLEX)
      identity = mixed(identity, std::bit_cast<std::uint64_t>(argument.as.number[1]));
    if (argument.kind != TY_TEXT || argument.as.text == nullptr) continue;
    for (const char* c = argument.as.text; *c != '\0'; ++c)
      identity = mixed(identity, static_cast<unsigned char>(*c));
  }
  return identity;
}

int FlowHost::call(const ty_kernel* kernel, std::span<const ty_value> arguments,
                   const ty_call_options* options) {
  if (stopped_ || kernel == nullptr) return refuse("a call names no kernel");
  boost::container::static_vector<Operand, Signature::kMaxParameters> operands;
  for (const auto& [position, written, blank] : kernel->tile_parameters) {
    if (!is_tiles(arguments, position)) [[unlikely]]
      return refuse_argument(*kernel, arguments, position);
    // Built in place: copying it there would take a fifth of an empty task's time.
    const ty_tile_range& range = arguments[position].as.tiles;
    Operand& operand = operands.emplace_back(&FlowArray::of(range.array), range.row, range.col, range.rows,
                                             range.cols, written, blank);
    if (operand.array->view().whole != nullptr) [[unlikely]]
      operand = through_view(operand);
  }
  KernelCall call{*kernel,
                  arguments,
                  {identity_of(*kernel, arguments), {operands.data(), operands.size()}},
                  line(),
                  context_};
  if (options != nullptr) {
    call.plan.priority = options->priority;
    if (const ty_tile_range& at = options->place; at.array != nullptr) {
      const Operand place = operand_of({at.array, at.row, at.col, 1, 1});
      if (!place.stored()) return refuse(fault_of({.operands = {&place, 1}}));
      if (!place.array->layout().replicated()) call.plan.place = place.array->owner(place.row, place.col);
    }
  }
  add_task(call);
  return stopped_ ? 1 : 0;
}

int FlowHost::refuse_argument(const ty_kernel& kernel, std::span<const ty_value> arguments,
                              std::int32_t position) {
  const Parameter& parameter = kernel.signature.parameters[position];
  return refuse(kernel.signature.name + ": " +
                parameter.complaint(position < std::ssize(arguments) ? arguments[position] : ty_value{}));
}

int FlowHost::call_each(const ty_kernel* kernel, std::span<const ty_value> arguments,
                        const ty_call_options* options, const ty_loop& loop) {
  if (stopped_ || kernel == nullptr) return refuse("a call names no kernel");
  if (loop.i_begin >= loop.i_end || loop.j_begin >= loop.j_end) return 0;
  if (!all_moderate({loop.i_begin, loop.i_end, loop.j_begin, loop.j_end}))
    return refuse(concat("the indices of a loop over tiles must lie within ", IndexSpace::kLargest, " of 0"));
  KernelRange range{*kernel, arguments, {identity_of(*kernel, arguments)}, line()};
  RangeCall& plan = range.plan;
  plan.space = {{loop.i_begin, loop.i_end}, {loop.j_begin, loop.j_end}, loop.least_gap, loop.most_gap};
  if (plan.space.empty()) return 0;
  for (const auto& [position, written, blank] : kernel->tile_parameters) {
    if (!is_tiles(arguments, position)) return refuse_argument(*kernel, arguments, position);
    RangeOperand& operand = plan.operands.emplace_back();
    if (!follow(arguments[position].as.tiles, loop.steps[position], plan.space, operand)) return 1;
    operand.origin.written = written;
    operand.origin.blank = blank;
  }
  if (options != nullptr) plan.priority = options->priority;
  if (options != nullptr && options->place.array != nullptr) {
    const ty_tile_range& at = options->place;
    if (!follow({at.array, at.row, at.col, 1, 1}, loop.place_steps, plan.space, plan.place.emplace()))
      return 1;
    if (FlowArray::of(at.array).layout().replicated()) plan.place.reset();
  }
  RangeCalls calls(plan);
  if (const Call& first = calls.at(plan.space.first()); !place_of(first)) return refuse(fault_of(first));
  add_range(range);
  return stopped_ ? 1 : 0;
}

bool FlowHost::follow(const ty_tile_range& origin, const ty_steps& steps, const IndexSpace& space,
                      RangeOperand& operand) {
  if (!all_moderate(
          {origin.row, origin.col, steps.row_by_i, steps.row_by_j, steps.col_by_i, steps.col_by_j}) ||
      (steps.row_by_i != 0 && steps.row_by_j != 0) || (steps.col_by_i != 0 && steps.col_by_j != 0)) {
    refuse(concat("in a loop over tiles, a row or a column of ", origin.array->name,
                  " follows both indices, or lies far outside it"));
    return false;
  }
  for (const Turn corner : space.corners()) {
    const Operand tiles = operand_of(TurnArguments::moved(origin, steps, corner));
    if (tiles.stored()) continue;
    refuse(fault_of({.operands = {&tiles, 1}}));
    return false;
  }
  FlowArray& array = FlowArray::of(origin.array);
  const FlowArray::View& view = array.view();
  operand = {{view.whole != nullptr ? view.whole : &array, origin.row + view.row, origin.col + view.col,
              origin.rows, origin.cols, false},
             steps};
  return true;
}

int FlowHost::call_with_context(const ty_kernel& kernel, std::span<const ty_value> arguments,
                                const void* context) {
  context_ = context;
  const int status = call(&kernel, arguments, nullptr);
  context_ = nullptr;
  return status;
}

int FlowHost::invoke(std::string_view routine, std::span<const ty_value> arguments, const char* const* names,
                     ty_value& result) {
  result = {};
  if (stopped_) return 1;
  const Routine* found = find_function(registry_.routines(), routine, caller_);
  if (found == nullptr) return refuse(unknown("routine", routine, registry_.routines()));
  if (depth_ == kMaxDepth)
    return refuse(concat("routines call each other more than ", kMaxDepth, " deep, at ", routine));
  const Signature& signature = found->signature;

  std::vector<std::string_view> given(arguments.size());
  for (std::size_t i = 0; i < given.size() && names != nullptr; ++i)
    given[i] = names[i] != nullptr ? names[i] : "";
  const absl::StatusOr<std::vector<int>> positions = signature.bind(given);
  if (!positions.ok()) return refuse(std::string(positions.status().message()));
  std::vector<ty_value> values(signature.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) values[(*positions)[i]] = arguments[i];
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!signature.parameters[i].coerce(values[i]))
      return refuse(signature.name + ": " + signature.parameters[i].complaint(values[i]));
  }

  ++depth_;
  const Supplier caller = std::exchange(caller_, found->supplier);
  used_plugins = used_plugins || found->supplier == Supplier::user;
  const int plugin_depth = std::exchange(plugin_depth_, plugin_depth_ + int{caller_ == Supplier::user});
  const int status = found->run(this, values.data(), &result);
  plugin_depth_ = plugin_depth;
  caller_ = caller;
  if (--depth_ == 0 && status == 0 && std::exchange(found_files_, false)) check_found_files();
  if (depth_ == 0 && status == 0 && holds_a_view(result))
    refuse(concat("the routine ", routine, " gives the workflow a view: it must give a copy"));
  if (status == 0 && !stopped_) return 0;
  if (status == 0) release(result);
  result = {};
  return fail(Reason::failed, 0, concat("the routine ", routine, " returned ", status));
}

int FlowHost::create(const ty_array& request, const ty_array*& array) {
  if (stopped_) return 1;
  const char* name = request.name != nullptr ? request.name : "a temporary array";
  ty_array wanted = request;
  if (regrid && Index{wanted.grid_rows} * wanted.grid_cols > agents_) wanted.grid_rows = wanted.grid_cols = 0;
  const absl::StatusOr<Layout> layout = Layout::resolve(wanted, agents_);
  if (!layout.ok()) {
    return fail(absl::IsResourceExhausted(layout.status()) ? Reason::out_of_memory : Reason::invalid_input, 0,
                concat(name, ": ", layout.status().message()));
  }
  array = add_array(*layout, name);
  return array == nullptr || stopped_ ? 1 : 0;
}

int FlowHost::view(const ty_tile_range& tiles, const ty_array*& array) {
  if (stopped_) return 1;
  FlowArray& given = FlowArray::of(tiles.array);
  if ((tiles.row | tiles.col | tiles.rows | tiles.cols) < 0 || tiles.rows > given.tile_rows - tiles.row ||
      tiles.cols > given.tile_cols - tiles.col || given.dimensions > 2) {
    return refuse(concat(describe_tiles(given.name, tiles.row, tiles.col, tiles.rows, tiles.cols),
                         " cannot be a view, which is a part of a matrix or a vector"));
  }
  const auto extent = [](Index all, Index tile, Index first, Index count) {
    return std::clamp<Index>(all - first * tile, 0, count * tile);
  };
  ty_array wanted = given;
  wanted.rows = extent(given.rows, given.tile_height, tiles.row, tiles.rows);
  wanted.cols = extent(given.cols, given.tile_width, tiles.col, tiles.cols);
  if (wanted.cols != 1) wanted.dimensions = 2;
  const bool on_diagonal =
      tiles.row == tiles.col && (given.structure != TY_SYMMETRIC || tiles.rows == tiles.cols);
  if (given.structure != TY_FULL && !on_diagonal) {
    const bool off = given.structure == TY_UPPER ? tiles.row + tiles.rows <= tiles.col
                                                 : tiles.row >= tiles.col + tiles.cols;
    if (!off && tiles.rows > 0 && tiles.cols > 0)
      return refuse(
          concat("a view of ", given.name, " must start on its diagonal, or lie in its stored tiles off it"));
    wanted.structure = TY_FULL;
  }
  const absl::StatusOr<Layout> layout = Layout::resolve(wanted, agents_);
  if (!layout.ok()) return refuse(concat(given.name, ": ", layout.status().message()));
  const FlowArray::View& outer = given.view();
  FlowArray& whole = outer.whole != nullptr ? *outer.whole : given;
  ++whole.references;
  array = &whole.add_view(outer.row + tiles.row, outer.col + tiles.col, *layout, given.name);
  return 0;
}

int FlowHost::relabel(FlowArray& array, Structure structure, std::int32_t dimensions, const char* name) {
  if (stopped_) return 1;
  const auto stored = [](Structure s) { return s == Structure::symmetric ? Structure::lower : s; };
  ty_array wanted = array;
  wanted.structure = static_cast<std::int32_t>(structure);
  wanted.dimensions = dimensions;
  if (stored(structure) != stored(array.layout().structure()) || dimensions == 0) {
    return refuse(concat(array.name, " cannot be relabelled so, because it would store other tiles"));
  }
  if (const absl::StatusOr<Layout> layout = Layout::resolve(wanted, agents_); !layout.ok()) {
    return refuse(concat(array.name, ": ", layout.status().message()));
  }
  array.relabel(structure, dimensions, name != nullptr ? name : array.name);
  return 0;
}

void FlowHost::retain(const ty_value& value) {
  if (value.kind == TY_ARRAY) ++FlowArray::of(value.as.array).references;
  if (value.kind == TY_RECORD) ++value.as.record->references;
}

void FlowHost::release(const ty_value& value) {
  if (value.kind == TY_ARRAY && --FlowArray::of(value.as.array).references == 0) {
    FlowArray& array = FlowArray::of(value.as.array);
    FlowArray* whole = array.view().whole;
    if (whole == nullptr || --whole->references == 0) drop_array(whole != nullptr ? *whole : array);
  }
  if (value.kind == TY_RECORD && --value.as.record->references == 0) records_.erase(value.as.record);
}

int FlowHost::read(FlowArray& array, Index row, Index col, Index count, void* elements) {
  if (stopped_ || count == 0) return stopped_ ? 1 : 0;
  if (array.layout().packed())
    return refuse(concat("the packed tiles of ", array.name, " have no elements to read"));
  if (row < 0 || col < 0 || count < 0 || count > array.rows - row || col >= array.cols) {
    return refuse(concat("element (", row, ", ", col, ") is outside ", array.name, ", which is ", array.rows,
                         " x ", array.cols));
  }
  const Operand tile{&array, row / array.tile_height, col / array.tile_width, 1, 1, false};
  if (!tile.stored()) return refuse(fault_of({.operands = {&tile, 1}}));
  if (row % array.tile_height + count > array.tile_height)
    return refuse(concat("one read cannot span two tiles of ", array.name));
  const Index size = size_of(array.layout().type());
  const Index first = row % array.tile_height + col % array.tile_width * array.layout().height(tile.row);
  read_bytes(through_view(tile), first * size,
             {static_cast<std::byte*>(elements), static_cast<std::size_t>(count * size)});
  return stopped_ ? 1 : 0;
}

int FlowHost::report(const char* name, const ty_value& value) {
  if (!is_scalar(value)) return refuse(concat("only a number or a text can be reported as ", name));
  publish(name, Value::adopt(this, value));
  return stopped_ ? 1 : 0;
}

ty_record* FlowHost::create_record(const char* kind) {
  auto record = std::make_unique<ty_record>();
  record->kind = kind;
  ty_record* handle = record.get();
  records_[handle] = std::move(record);
  return handle;
}

int FlowHost::set_field(ty_record& record, const char* name, const ty_value& value) {
  if (!is_scalar(value) && value.kind != TY_ARRAY)
    return refuse(concat("the field ", name, " must be an array, a number or a text"));
  auto field = std::ranges::find(record.fields, name, &std::pair<std::string, Value>::first);
  if (field == record.fields.end()) field = record.fields.emplace(field, name, Value());
  field->second = Value::share(this, value);
  return 0;
}

int FlowHost::input_file(const std::string& path, const char*& resolved, Index& bytes) {
  if (!find_file) return refuse("this flow can read no files");
  try {
    const InputFile file = find_file(path);
    found_files_ = true;
    resolved = file.path;
    bytes = file.bytes;
    return 0;
  } catch (...) {
    return detail::pass_exception(static_cast<ty_flow*>(this), host->fail_flow);
  }
}

int FlowHost::check_found_files() try {
  check_files();
  return 0;
} catch (...) {
  return detail::pass_exception(static_cast<ty_flow*>(this), host->fail_flow);
}

int FlowHost::run_team(const ty_step& step) {
  if (stopped_) return 1;
  if (step.name == nullptr || step.run == nullptr || step.count < 0)
    return refuse("a team step needs a name and a function");
  if (step.memory < 0 || step.memory > kMostTeamBytes)
    return refuse(concat("the team step ", step.name, " cannot have ", step.memory, " bytes of memory"));
  for (const ty_step_array& named : std::span(step.arrays, step.count)) {
    if (named.array == nullptr) return refuse(concat("the team step ", step.name, " names an empty Array"));
    if (FlowArray::of(named.array).view().whole != nullptr)
      return refuse(concat("the team step ", step.name, " names a view of ", named.array->name));
    if (named.array->type == TY_PACKED)
      return refuse(concat("the team step ", step.name, " names the packed tiles of ", named.array->name));
    if (named.written != 0 && !FlowArray::of(named.array).writable) {
      return refuse(concat("the team step ", step.name, " writes ", named.array->name,
                           ", which the job may only read: take it as InPlace, or write to a copy"));
    }
  }
  used_team = true;
  team_step(step);
  return stopped_ ? 1 : 0;
}

Index FlowHost::team_bytes(const ty_step& step) {
  Index bytes = step.memory + kStepBytes;
  for (const ty_step_array& named : std::span(step.arrays, step.count))
    bytes += named.array->tile_rows * named.array->tile_cols * kStepBytesForATile;
  return bytes;
}

int FlowHost::fail(Reason reason, std::int64_t index, const std::string& message) {
  if (std::exchange(stopped_, true)) return 1;
  Failure failure{reason, message, index, "", line()};
  locate(failure, true);
  failed(std::move(failure));
  return 1;
}

void FlowHost::locate(Failure& failure, bool now) const {
  if (origin != nullptr && origin->locate)
    failure.message = origin->locate(failure.line, now) + failure.message;
}

}  // namespace tileyard
