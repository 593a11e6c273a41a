#include "agent/host/bound_call.h"

#include "agent/host/task_host.h"
#include "core/plan/pins.h"

namespace tileyard {
namespace {

// `shared` is the type that <T> has stood for so far.
bool type_fits(const Parameter& parameter, const ty_array& array, const ty_array*& shared) {
  const auto type = static_cast<ElementType>(array.type);
  if (!parameter.generic) return parameter.type ? *parameter.type == type : type != ElementType::packed;
  if (shared == nullptr) shared = &array;
  return !is_integer(type) && shared->type == array.type;
}

std::string type_complaint(const Parameter& parameter, const ty_array& array, const ty_array* shared) {
  const auto holding = [](const ty_array& a) {
    return concat(a.name, " holds ", name_of(static_cast<ElementType>(a.type)));
  };
  if (parameter.type)
    return concat(parameter.name, " must hold ", name_of(*parameter.type), ", but ", holding(array));
  if (!parameter.generic || shared->type == array.type)
    return concat(parameter.name, " must hold floating-point numbers, but ", holding(array));
  return concat("its tiles must have one element type, but ", holding(*shared), " and ", holding(array));
}

ty_tile view_of(const ty_array& a, Index i, Index j, const Access*& accesses) {
  const Index row = i * a.tile_height;
  const Index col = j * a.tile_width;
  const Access* access = accesses != nullptr ? accesses++ : nullptr;
  return {access != nullptr ? access->data : nullptr,
          std::min(a.tile_height, a.rows - row),
          std::min(a.tile_width, a.cols - col),
          row,
          col,
          &a,
          access != nullptr ? access->stamp : 0};
}

ty_tile* view_tiles(const ty_tile_range& range, ty_tile* next, const Access*& accesses) {
  if (range.rows == 1 && range.cols == 1) [[likely]] {
    *next = view_of(*range.array, range.row, range.col, accesses);
    return next + 1;
  }
  for (Index j = range.col; j < range.col + range.cols && range.rows > 0; ++j) {
    for (Index i = range.row; i < range.row + range.rows; ++i)
      *next++ = view_of(*range.array, i, j, accesses);
  }
  return next;
}

// The usual argument, which needs no coercion.
bool is_one_tile_for(const Parameter& parameter, const ty_value& value) {
  return value.kind == TY_TILES && value.as.tiles.rows == 1 && value.as.tiles.cols == 1 &&
         parameter.takes_tiles() && parameter.takes_narrow;
}

}  // namespace

std::optional<std::string> BoundCall::bind(const KernelCall& call) {
  kernel = &call.kernel;
  context = call.context;
  line = call.line;
  const Signature& signature = kernel->signature;
  if (call.arguments.size() > signature.parameters.size())
    return concat("too many arguments for ", signature.text());
  if (values.size() != signature.parameters.size())
    values.resize(signature.parameters.size(), boost::container::default_init);
  texts.clear();
  const ty_array* shared = nullptr;
  auto next = values.begin();
  auto given = call.arguments.begin();
  for (const Parameter& parameter : signature.parameters) {
    ty_value& value = *next++;
    if (given == call.arguments.end()) {
      value = {};
    } else if (const ty_value& argument = *given++; is_one_tile_for(parameter, argument) &&
                                                    type_fits(parameter, *argument.as.tiles.array, shared)) {
      const ty_tile_range& tile = argument.as.tiles;
      value.kind = TY_TILES;
      value.as.tiles = {FlowArray::of(tile.array).description(), tile.row, tile.col, 1, 1};
      continue;
    } else {
      value = argument;
    }
    if (!parameter.coerce(value)) return concat(signature.name, ": ", parameter.complaint(value));
    if (value.kind == TY_TEXT) value.as.text = texts.emplace_front(value.as.text).c_str();
    if (value.kind != TY_TILES) continue;
    ty_tile_range& range = value.as.tiles;
    if (range.rows == 0 || range.cols == 0) {
      range.array = nullptr;  // the task does not keep that array alive
    } else if (type_fits(parameter, *range.array, shared)) {
      range.array = FlowArray::of(range.array).description();
    } else {
      return concat(signature.name, ": ", type_complaint(parameter, *range.array, shared));
    }
  }
  return std::nullopt;
}

std::string BoundCall::describe() const {
  std::string list;
  for (const ty_kernel::TileParameter& parameter : kernel->tile_parameters) {
    const ty_tile_range& r = values[parameter.position].as.tiles;
    list += (list.empty() ? "" : ", ") +
            (r.array == nullptr ? "[]" : describe_tiles(r.array->name, r.row, r.col, r.rows, r.cols));
  }
  return kernel->signature.name + "(" + list + ")";
}

double TaskHost::run(const Access* accesses) {
  const ty_kernel& kernel = *call.kernel;
  std::size_t count = 0;
  for (const ty_kernel::TileParameter& parameter : kernel.tile_parameters) {
    count += call.values[parameter.position].as.tiles.rows * call.values[parameter.position].as.tiles.cols;
  }
  boost::container::small_vector<ty_tile, 8> views(count, boost::container::default_init);
  std::array<ty_argument, Signature::kMaxParameters> arguments;
  const bool with_data = accesses != nullptr;
  ty_tile* next = views.data();
  tiles = next;
  ty_argument* argument = arguments.data();
  for (const ty_value& value : call.values) {
    if (value.kind == TY_TILES) {
      argument->tiles = next;
      argument->tile_rows = value.as.tiles.rows;
      argument->tile_cols = value.as.tiles.cols;
      next = view_tiles(value.as.tiles, next, accesses);
    } else if (value.kind == TY_INTEGER) {
      argument->integer = value.as.integer;
    } else if (value.kind == TY_TEXT) {
      argument->text = value.as.text;
    } else {
      argument->real = value.as.number[0];
      argument->imaginary = value.as.number[1];
    }
    ++argument;
  }

  double flops = 0;
  int status = kernel.inspect != nullptr ? kernel.inspect(this, arguments.data(), &flops) : 0;
  inspecting = false;
  if (status == 0 && with_data) status = kernel.run(this, arguments.data());
  if (status != 0 && !ground.stopping) fail(Reason::failed, 0, concat("the kernel returned ", status));
  return flops;
}

void* TaskHost::resize(const ty_tile& tile, Index bytes) try {
  const Access* access = record != nullptr && !inspecting && !record->borrowed && &tile >= tiles &&
                                 &tile < tiles + record->accesses.size()
                             ? &record->accesses[&tile - tiles]
                             : nullptr;
  if (access == nullptr || !access->written || tile.array->type != TY_PACKED)
    throw Error(Reason::failed, "only a packed tile that the task writes can be resized");
  const PlannedArray& array = *access->version->array;
  const std::uint32_t number = access->version->tile;
  if (bytes < 0 || bytes > array.layout().longest_packed(array.row_of(number), array.col_of(number)))
    throw Error(Reason::failed, concat("a packed tile of this size cannot hold ", bytes, " bytes"));
  return resize_pinned(stored_tile_of(*access->version), bytes);
} catch (const Error& error) {
  fail(error.reason(), 0, error.what());
  return nullptr;
}

int TaskHost::fail(Reason reason, std::int64_t index, std::string message) {
  // A kernel's other messages are about the user's matrix, and stand by themselves.
  if (inspecting || reason == Reason::failed) message = call.describe() + ": " + message;
  ground.fail_task({reason, std::move(message), index, call.describe(), call.line});
  return 1;
}

}  // namespace tileyard
