#include "kernels/routines/elements/fill.h"

#include <tileyard/arrays/ndarray.h>

#include "kernels/routines/basics/conform.h"

namespace tileyard {
namespace {

constinit const Kernel generate("generate");

void fill_any(Flow& flow, const NdInPlace& a, Pattern kind, Index seed) {
  if (a.info().dimensions > 2 && (kind == Pattern::identity || kind == Pattern::spd))
    throw invalid_input(a.name(), " has ", a.info().dimensions, " dimensions, but that fill needs a matrix");
  if (seed != 0 && (kind == Pattern::zeros || kind == Pattern::ones || kind == Pattern::identity))
    throw invalid_input("only the fills random, normal and spd take a seed");
  fill(flow, a, kind, seed);
}

}  // namespace

void fill(Flow& flow, const InPlace& a, Pattern kind, Index seed) {
  if (kind == Pattern::spd && a.rows() != a.cols()) {
    throw invalid_input(a.name(), " is ", a.rows(), " x ", a.cols(),
                        ", but a positive definite matrix must be square");
  }
  if (kind == Pattern::spd && is_narrow(a.type()))
    throw invalid_input(a.name(), " holds ", name_of(a.type()), ", but spd needs int32 or a wider type");
  if (kind == Pattern::normal && is_integer(a.type())) {
    throw invalid_input(a.name(), " holds ", name_of(a.type()),
                        ", but normal numbers need a floating-point type");
  }
  flow.call_each(stored_tiles(a), generate, a(kI, kJ), kind, seed);
}

TILEYARD_ROUTINE(fill_any, .parameters = "A, kind, seed=0",
                 .summary = "Fills A in place with values that depend only on their positions and the seed.",
                 .name = "fill");

}  // namespace tileyard
