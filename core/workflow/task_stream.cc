#include "core/workflow/task_stream.h"

#include <tileyard/v1/workflow.pb.h>

#include <array>

#include "core/signature/suggestion.h"
#include "core/workflow/lexer.h"
#include "core/workflow/messages.h"

namespace tileyard::workflow {
namespace {

template <class Map>
std::string nearest_key(const std::string& given, const Map& map) {
  std::vector<std::string> known;
  known.reserve(map.size());
  for (const auto& entry : map) known.push_back(entry.first);
  std::ranges::sort(known);
  return suggestion(given, known);
}

}  // namespace

TaskStream::TaskStream(const Code& code, const Functions& functions, WorkflowRuntime& runtime,
                       const Variables& variables)
    : functions_(functions), runtime_(runtime), flow_(runtime.flow().raw()), variables_(variables) {
  for (Slot slot = code.first_variable(); slot < std::ssize(code.names); ++slot)
    slots_[code.names[slot]] = slot;
}

void TaskStream::drain() {
  std::int64_t count = 0;
  while (const v1::TaskBatch* batch = runtime_.next_batch()) {
    count = std::max<std::int64_t>(count, -std::int64_t{runtime_.line});  // a resumed job starts further on
    for (const v1::Task& task : batch->tasks()) {
      runtime_.line = static_cast<std::int32_t>(std::max<std::int64_t>(-++count, kLateTask));
      add(task);
    }
  }
}

void TaskStream::add(const v1::Task& task) {
  const Callee& called = callee(task.kernel());
  const Signature& signature = *called.signature;
  if (task.tiles_size() != std::ssize(called.tile_positions)) {
    throw invalid_input(task.tiles_size(), " tile arguments do not fit ", signature.text());
  }
  const int count = static_cast<int>(signature.parameters.size());
  std::array<ty_value, Signature::kMaxParameters> arguments;
  for (int position = 0; position < count; ++position) arguments[position].kind = TY_NONE;
  for (int i = 0; i < task.tiles_size(); ++i)
    arguments[called.tile_positions[i]] = {TY_TILES, {.tiles = select(task.tiles(i))}};
  for (const auto& [name, scalar] : task.scalars()) {
    const int position = signature.find(name);
    if (position < 0)
      throw invalid_input(signature.bind({name.empty() ? "?" : std::string_view(name)}).status().message());
    if (arguments[position].kind == TY_TILES)
      throw invalid_input(signature.name, " is given ", name, " as a tile and as a scalar");
    arguments[position] =
        scalar.has_text() ? ty_value{TY_TEXT, {.text = scalar.text().c_str()}} : value_from(scalar).raw();
  }
  for (int position = 0; position < count; ++position)
    coerce_argument(signature, position, arguments[position]);
  const ty_call_options options{.priority = task.priority()};
  detail::check(flow_->host->call(flow_, called.kernel, arguments.data(), count,
                                  task.priority() != 0 ? &options : nullptr));
}

const TaskStream::Callee& TaskStream::callee(const std::string& name) {
  if (const auto known = callees_.find(name); known != callees_.end()) return known->second;
  const Signature* offered = find_function(functions_.kernels, name, Supplier::user);
  if (offered == nullptr)
    throw invalid_input("unknown kernel ", excerpt(name), nearest_key(name, functions_.kernels));
  Callee called{offered, flow_->host->find_kernel(flow_, name.c_str()), {}};
  if (called.kernel == nullptr) throw Stopped{};
  for (int position = 0; position < std::ssize(called.signature->parameters); ++position) {
    if (called.signature->parameters[position].takes_tiles()) called.tile_positions.push_back(position);
  }
  return callees_.emplace(name, std::move(called)).first->second;
}

ty_tile_range TaskStream::select(const v1::TileRange& range) const {
  const auto found = slots_.find(range.array());
  if (found == slots_.end())
    throw invalid_input("unknown array ", excerpt(range.array()), nearest_key(range.array(), slots_));
  const ty_value& value = variables_[found->second];
  if (value.kind == TY_NONE) variables_.refuse_empty(found->second);
  if (value.kind != TY_ARRAY)
    throw invalid_input(range.array(), " is ", describe(value), ", which has no tiles");
  const ty_tile_range tiles{value.as.array, range.row(), range.col(), range.has_rows() ? range.rows() : 1,
                            range.has_cols() ? range.cols() : 1};
  if (tiles.rows < 0 || tiles.cols < 0)
    throw invalid_input("a range of ", range.array(), " cannot have ", tiles.rows, " x ", tiles.cols,
                        " tiles");
  return tiles;
}

}  // namespace tileyard::workflow
