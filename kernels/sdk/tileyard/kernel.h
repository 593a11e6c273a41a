// Turns a function into a tile kernel. Its parameter list is its access list: const is read, the rest is
// read and written.
//
//   void relax(Tile<double> centre, Tile<const double> north, double omega);
//   TILEYARD_KERNEL(relax);
//   TILEYARD_KERNEL(relax, .parameters = "centre, north, omega=1.5", .summary = "One relaxation step.");
//
// A parameter is a Tile, an OutTile, a Tiles, a number, a bool, a std::string_view, an enumeration with
// `choices`, or a Task (see subtasks.h), which callers do not pass. TILEYARD_GENERIC_KERNEL takes a template
// of one type, and picks among the four floating-point types by the first tile of that type. Kernels run on
// many threads at once.
#pragma once

#include <tileyard/plugin.h>
#include <tileyard/tile.h>

#include <utility>

namespace tileyard {

// The running task, shared with its subtasks.
class Task {
 public:
  explicit Task(ty_task* task) : task_(task) {}

  // True once the job has failed or was cancelled. A long kernel may return early then.
  bool stopping() const { return task_->host->stopping(task_) != 0; }
  // Gives the tile its length, and returns the memory to fill. Its `data()` means nothing in this task.
  std::byte* resize(OutTile<Packed> tile, Index bytes) const {
    void* data = task_->host->resize(task_, &tile.raw(), bytes);
    if (data == nullptr) throw Stopped{};
    return static_cast<std::byte*>(data);
  }
  ty_task* raw() const { return task_; }

 private:
  ty_task* task_;
};

struct KernelOptions {
  const char* parameters = "";  // names and defaults, as in "X, Y, alpha=1"
  const char* summary = "";
  ty_inspect_fn inspect = nullptr;  // see `inspector`
  const char* name = nullptr;       // if not the function's own
};

namespace detail {

template <class T>
struct KernelParameter {
  static std::string kind(bool /*generic*/) { return scalar_kind<T>(); }
  static T get(const ty_argument& argument) {
    if constexpr (std::is_same_v<T, std::string_view>)
      return argument.text;
    else if constexpr (std::is_enum_v<T> || std::is_integral_v<T>)
      return static_cast<T>(argument.integer);
    else if constexpr (std::is_floating_point_v<T>)
      return static_cast<T>(argument.real);
    else
      return T(static_cast<Real<T>>(argument.real), static_cast<Real<T>>(argument.imaginary));
  }
};

template <class T>
std::string tile_kind(const char* noun, bool generic) {
  std::string kind = (std::is_const_v<T> ? "in " : "inout ") + std::string(noun);
  if constexpr (std::is_void_v<T>)
    return kind;
  else if (!generic || is_integer(type_of<T>))
    return kind + "<" + std::string(name_of(type_of<T>)) + ">";
  else
    return type_of<T> == ElementType::complex64 ? kind + "<T>" : kind;  // the rest is checked when it runs
}

template <class T>
struct KernelParameter<Tile<T>> {
  static std::string kind(bool generic) { return tile_kind<T>("tile", generic); }
  static Tile<T> get(const ty_argument& argument) { return Tile<T>(*argument.tiles); }
};
template <class T>
struct KernelParameter<OutTile<T>> {
  static std::string kind(bool generic) { return tile_kind<T>("tile", generic).erase(0, 2); }  // of "inout"
  static OutTile<T> get(const ty_argument& argument) { return OutTile<T>(*argument.tiles); }
};
template <class T>
struct KernelParameter<Tiles<T>> {
  static std::string kind(bool generic) { return tile_kind<T>("tiles", generic); }
  static Tiles<T> get(const ty_argument& argument) { return Tiles<T>(argument); }
};
template <>
struct KernelParameter<TileShape> {
  static TileShape get(const ty_argument& argument) { return TileShape(*argument.tiles); }
};
template <>
struct KernelParameter<TileShapes> {
  static TileShapes get(const ty_argument& argument) { return TileShapes(argument); }
};
template <>
struct KernelParameter<Task> {
  static std::string kind(bool /*generic*/) { return ""; }
};

template <class R, class... P, std::size_t... I>
R apply(R (*f)(P...), const ty_argument* arguments, std::index_sequence<I...> /*positions*/) {
  return f(KernelParameter<std::decay_t<P>>::get(arguments[I])...);
}
template <class R, class... P>
R apply(R (*f)(P...), ty_task* /*task*/, const ty_argument* arguments) {
  return apply(f, arguments, std::index_sequence_for<P...>{});
}
template <class... P>
void apply(void (*f)(Task, P...), ty_task* task, const ty_argument* arguments) {
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    f(Task(task), KernelParameter<std::decay_t<P>>::get(arguments[I])...);
  }(std::index_sequence_for<P...>{});
}

template <auto F>
int run_kernel(ty_task* task, const ty_argument* arguments) noexcept {
  try {
    apply(F, task, arguments);
    return 0;
  } catch (...) {
    return pass_exception(task, task->host->fail_task);
  }
}

template <class P>
inline constexpr bool is_generic_tile =
    std::is_same_v<P, Tile<std::complex<float>>> || std::is_same_v<P, Tile<const std::complex<float>>> ||
    std::is_same_v<P, OutTile<std::complex<float>>> || std::is_same_v<P, Tiles<std::complex<float>>> ||
    std::is_same_v<P, Tiles<const std::complex<float>>>;

// The element type of the first tile that the complex64 instance takes as its own type.
template <class... P>
std::int32_t generic_type(void (* /*instance*/)(P...), const ty_argument* arguments) {
  std::int32_t type = 0;
  const auto look = [&](bool is_task, bool generic) {
    if (is_task) return;
    if (type == 0 && generic && arguments->tile_rows * arguments->tile_cols > 0)
      type = arguments->tiles->array->type;
    ++arguments;
  };
  (look(std::is_same_v<P, Task>, is_generic_tile<std::decay_t<P>>), ...);
  return type == 0 ? TY_FLOAT64 : type;
}

template <auto S, auto D, auto C, auto Z>
int run_generic_kernel(ty_task* task, const ty_argument* arguments) noexcept {
  switch (generic_type(C, arguments)) {
    case TY_FLOAT32:
      return run_kernel<S>(task, arguments);
    case TY_COMPLEX64:
      return run_kernel<C>(task, arguments);
    case TY_COMPLEX128:
      return run_kernel<Z>(task, arguments);
    default:
      return run_kernel<D>(task, arguments);
  }
}

template <class... P>
int add_kernel(const ty_host* host, ty_registry* registry, const char* name, void (* /*instance*/)(P...),
               bool generic, ty_kernel_fn run, const KernelOptions& options) {
  const std::string text = signature(options.name != nullptr ? options.name : name, options.parameters,
                                     {KernelParameter<std::decay_t<P>>::kind(generic)...});
  return host->add_kernel(registry, text.c_str(), options.summary, run, options.inspect);
}

}  // namespace detail

// `.inspect = inspector<f>`: `f` takes the kernel's leading parameters, with TileShape for a Tile and
// TileShapes for a Tiles. It throws if the shapes do not fit, and returns the flops. It runs before each
// task, and also before the job starts where that is cheap.
template <auto F>
int inspector(ty_task* task, const ty_argument* arguments, double* flops) noexcept {
  try {
    *flops = detail::apply(F, task, arguments);
    return 0;
  } catch (...) {
    return detail::pass_exception(task, task->host->fail_task);
  }
}

}  // namespace tileyard

#define TILEYARD_KERNEL(f, ...)                                                                     \
  static const ::tileyard::detail::Registration tileyard_kernel_##f(                                \
      [](const ty_host* host, ty_registry* registry) {                                              \
        return ::tileyard::detail::add_kernel(host, registry, #f, &(f), false,                      \
                                              ::tileyard::detail::run_kernel<&(f)>, {__VA_ARGS__}); \
      })

#define TILEYARD_GENERIC_KERNEL(f, ...)                                                            \
  static const ::tileyard::detail::Registration tileyard_kernel_##f(                               \
      [](const ty_host* host, ty_registry* registry) {                                             \
        return ::tileyard::detail::add_kernel(                                                     \
            host, registry, #f, &f<std::complex<float>>, true,                                     \
            ::tileyard::detail::run_generic_kernel<&f<float>, &f<double>, &f<std::complex<float>>, \
                                                   &f<std::complex<double>>>,                      \
            {__VA_ARGS__});                                                                        \
      })
