#include "agent/executor/lent_call.h"

#include <cstring>

namespace tileyard {
namespace {

// Of an array's name, which serves only in messages.
constexpr std::size_t kLongestLentName = 200;

template <class T>
void append_bytes(std::string& out, const T& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T next_bytes(std::string_view& in) {
  T value{};
  in.remove_prefix(in.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

}  // namespace

bool can_be_lent(const BoundCall& call, const Registry& registry) {
  return call.kernel->inspect != nullptr && call.context == nullptr && call.texts.empty() &&
         registry.kernel_with_id(call.kernel->id) == call.kernel;
}

// The kernel and the line, and then each value, which for tiles is followed by their array and its name.
std::string describe_for_borrower(const BoundCall& call) {
  std::string out;
  append_bytes(out, call.kernel->id);
  append_bytes(out, call.line);
  for (const ty_value& value : call.values) {
    append_bytes(out, value);
    if (value.kind != TY_TILES || value.as.tiles.array == nullptr) continue;
    append_bytes(out, *value.as.tiles.array);
    out.append(std::string_view(value.as.tiles.array->name).substr(0, kLongestLentName)).push_back('\0');
  }
  return out;
}

bool take_description(std::string_view description, const Registry& registry, JobTask& task) {
  BoundCall& call = task.call;
  call.kernel = registry.kernel_with_id(next_bytes<std::uint64_t>(description));
  if (call.kernel == nullptr) return false;
  call.line = next_bytes<std::int32_t>(description);
  call.context = nullptr;
  call.texts.clear();
  call.values.resize(call.kernel->signature.parameters.size());
  task.borrowed_arrays.clear();
  for (ty_value& value : call.values) {
    value = next_bytes<ty_value>(description);
    if (value.kind != TY_TILES || value.as.tiles.array == nullptr) continue;
    ty_array& array = task.borrowed_arrays.emplace_front(next_bytes<ty_array>(description));
    const std::string& name = call.texts.emplace_front(description.substr(0, description.find('\0')));
    description.remove_prefix(std::min(description.size(), name.size() + 1));
    array.name = name.c_str();
    value.as.tiles.array = &array;
  }
  return true;
}

}  // namespace tileyard
