// A formula on tiles, and a function folded along the lines of one.
#include <tileyard/kernel.h>

#include <cstring>
#include <memory>

#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/formulas/handles.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/shapes/triangle.h"

namespace tileyard::formula {
namespace {

void evaluate_tile(std::span<const ty_argument> operands, const ty_argument* rest) {
  const Tile<void> result(*rest[0].tiles);
  std::vector<ElementType> types;
  std::vector<Elements> elements;
  std::vector<std::shared_ptr<void>> completed;
  for (const ty_argument& operand : operands) {
    const Tile<const void> x(*operand.tiles);
    types.push_back(x.type());
    elements.push_back({x.data(), x.rows(), x.cols()});
    if (!is_half_stored(x)) continue;
    with_any_type(x.type(), [&]<class T>() {
      const auto dense = std::make_shared<Dense<T>>(x.as<T>());
      elements.back().data = dense->block().data;
      completed.push_back(dense);
    });
  }
  Formula formula(rest[1].text, types);
  require_fit(formula.type() == result.type());
  formula.evaluate(elements, result.rows(), result.cols(), result.data());
}

double inspect_formula(std::span<const ty_argument> operands, const ty_argument* rest) {
  const TileShape result(*rest[0].tiles);
  for (const ty_argument& operand : operands) {
    const TileShape x(*operand.tiles);
    require_fit((x.rows() == 1 || x.rows() == result.rows()) && (x.cols() == 1 || x.cols() == result.cols()));
  }
  return volume(result.rows(), result.cols());
}

template <int kSize>
int add_formula_kernel(const ty_host* host, ty_registry* registry) {
  const auto run = [](ty_task* task, const ty_argument* arguments) noexcept {
    try {
      evaluate_tile({arguments, kSize}, arguments + kSize);
      return 0;
    } catch (...) {
      return detail::pass_exception(task, task->host->fail_task);
    }
  };
  const auto inspect = [](ty_task* task, const ty_argument* arguments, double* flops) noexcept {
    try {
      *flops = inspect_formula({arguments, kSize}, arguments + kSize);
      return 0;
    } catch (...) {
      return detail::pass_exception(task, task->host->fail_task);
    }
  };
  std::string signature = concat("formula_", kSize, "(");
  for (int k = 0; k < kSize; ++k) signature += std::string(1, static_cast<char>('A' + k)) + ": in tile, ";
  signature += "result: out tile, formula: text)";
  return host->add_kernel(registry, signature.c_str(), "One tile of the routine evaluate.", run, inspect);
}

const detail::Registration formula_kernels([](const ty_host* host, ty_registry* registry) {
  return [&]<std::size_t... k>(std::index_sequence<k...>) {
    return (add_formula_kernel<tile::kFormulaSizes[k]>(host, registry) | ...);
  }(std::make_index_sequence<tile::kFormulaSizes.size()>());
});

// Of `count` runs of `length` elements, one after another. The two halves are combined until one run is left.
void fold_runs(Run run, const std::byte* runs, Index count, Index length, Index size, std::byte* rooms,
               void* result) {
  const Index bytes = length * size;
  std::byte *room = rooms, *other = rooms + (count + 1) / 2 * bytes;
  for (; count > 1; count = (count + 1) / 2, runs = room, std::swap(room, other)) {
    const Index half = count / 2;
    const void* const halves[]{runs, runs + half * bytes};
    run(halves, room, half * length);
    if (count % 2 == 1) std::memcpy(room + half * bytes, runs + 2 * half * bytes, bytes);
  }
  std::memcpy(result, runs, bytes);
}

void fold_lines(Tile<const void> a, OutTile<void> result, std::string_view name, Index axis) {
  const Function* function = function_named(name);
  require_fit(function != nullptr && function->operands == 2 && function->on(a.type()).result == a.type());
  const Run run = function->on(a.type()).run;
  const Index size = size_of(a.type());
  const auto* elements = static_cast<const std::byte*>(a.data());
  const auto rooms = std::make_unique_for_overwrite<std::byte[]>(
      (axis == 0 ? a.rows() + 2 : a.size() + 2 * a.rows()) * size);
  if (axis != 0) return fold_runs(run, elements, a.cols(), a.rows(), size, rooms.get(), result.data());
  for (Index j = 0; j < a.cols(); ++j) {
    fold_runs(run, elements + j * a.rows() * size, a.rows(), 1, size, rooms.get(),
              static_cast<std::byte*>(result.data()) + j * size);
  }
}

double inspect_fold(TileShape a, TileShape result, std::string_view /*name*/, Index axis) {
  require_fit(result.type() == a.type() && result.size() == (axis == 0 ? a.cols() : a.rows()));
  return volume(a.rows(), a.cols());
}

TILEYARD_KERNEL(fold_lines, .parameters = "A, result, function, axis",
                .summary = "Combines the elements of each column (axis 0) or row (axis 1) of a tile.",
                .inspect = inspector<inspect_fold>);

}  // namespace
}  // namespace tileyard::formula
