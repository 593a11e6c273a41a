// Turns a function into a routine: a task flow that workflows, clients and other routines call by name.
//
//   Array cholesky(Flow& flow, const Array& a, bool overwrite);
//   TILEYARD_ROUTINE(cholesky, .parameters = "A, overwrite=false", .summary = "The lower factor.");
//
// After the Flow, a parameter is an Array, InPlace, Record, Value, number, bool, std::string_view or an
// enumeration with `choices`. A Value may be left out if its default is `none`. The result is void, an Array,
// a Record, a Value or a number. A routine writes to no Array argument, with one exception: when a bool
// parameter named `overwrite` is true, the caller has given up the first argument, and the result may reuse
// its tiles.
#pragma once

#include <tileyard/flow.h>
#include <tileyard/plugin.h>

#include <utility>

namespace tileyard {

struct RoutineOptions {
  const char* parameters = "";  // names and defaults, as in "A, overwrite=false"
  const char* summary = "";
  const char* name = nullptr;  // if not the function's own
};

namespace detail {

template <class T>
std::string routine_kind() {
  if constexpr (std::is_same_v<T, Array>)
    return "array";
  else if constexpr (std::is_same_v<T, InPlace>)
    return "inout array";
  else if constexpr (std::is_same_v<T, Record>)
    return "record";
  else if constexpr (std::is_same_v<T, Value>)
    return "any";
  else
    return scalar_kind<T>();
}

template <class T>
T routine_argument(ty_flow* flow, const ty_value& raw) {
  if constexpr (std::is_same_v<T, std::string_view>)
    return raw.as.text;
  else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>)
    return static_cast<T>(raw.as.integer);
  else if constexpr (std::is_floating_point_v<T>)
    return static_cast<T>(raw.as.number[0]);
  else if constexpr (std::is_same_v<T, Complex>)
    return {raw.as.number[0], raw.as.number[1]};
  else if constexpr (std::is_same_v<T, Record>)
    return Value::share(flow, raw).record();
  else if constexpr (std::is_same_v<T, Value>)
    return Value::share(flow, raw);
  else
    return T(Value::share(flow, raw).array());
}

template <class R, class... P>
ty_value apply_routine(R (*f)(Flow&, P...), ty_flow* raw, const ty_value* arguments) {
  Flow flow(raw);
  const auto run = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return f(flow, routine_argument<std::decay_t<P>>(raw, arguments[I])...);
  };
  if constexpr (std::is_void_v<R>) {
    run(std::index_sequence_for<P...>{});
    return {};
  } else {
    return Value(run(std::index_sequence_for<P...>{})).give_up();
  }
}

template <auto F>
int run_routine(ty_flow* flow, const ty_value* arguments, ty_value* result) noexcept {
  try {
    *result = apply_routine(F, flow, arguments);
    return 0;
  } catch (...) {
    return pass_exception(flow, flow->host->fail_flow);
  }
}

template <class R, class... P>
int add_routine(const ty_host* host, ty_registry* registry, const char* name, R (* /*function*/)(Flow&, P...),
                ty_routine_fn run, const RoutineOptions& options) {
  std::string text = signature(options.name != nullptr ? options.name : name, options.parameters,
                               {routine_kind<std::decay_t<P>>()...});
  if constexpr (std::is_base_of_v<Array, R>)
    text += " -> array";
  else if constexpr (std::is_base_of_v<Record, R>)
    text += " -> record";
  else if constexpr (std::is_base_of_v<Value, R>)
    text += " -> any";
  else if constexpr (!std::is_void_v<R>)
    text += " -> number";
  return host->add_routine(registry, text.c_str(), options.summary, run);
}

}  // namespace detail
}  // namespace tileyard

#define TILEYARD_ROUTINE(f, ...)                                                                      \
  static const ::tileyard::detail::Registration tileyard_routine_##f(                                 \
      [](const ty_host* host, ty_registry* registry) {                                                \
        return ::tileyard::detail::add_routine(host, registry, #f, &(f),                              \
                                               ::tileyard::detail::run_routine<&(f)>, {__VA_ARGS__}); \
      })
