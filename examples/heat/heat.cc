// Heat diffusion in a plate. The routine `stencil` supplies each tile's halo, so there is no exchange to
// write.
#include <tileyard/stencil.h>

using tileyard::Halo;
using tileyard::Index;
using tileyard::Neighbours;
using tileyard::Tile;

// The top edge is hot, and the rest is cold.
void heat_top(Tile<double> u, double temperature) {
  for (Index j = 0; j < u.cols(); ++j) {
    for (Index i = 0; i < u.rows(); ++i) u(i, j) = u.first_row() + i == 0 ? temperature : 0;
  }
}
TILEYARD_KERNEL(heat_top, .parameters = "U, temperature", .summary = "A cold plate with a hot top edge.");

// One explicit time step, which is stable for a rate of up to 1/4.
void diffuse(Tile<double> u, Halo<double> halo, double rate) {
  sweep(u, halo, [=](Neighbours<double> at) {
    return at(0, 0) + rate * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0));
  });
}
TILEYARD_KERNEL(diffuse, .parameters = "U, halo, rate=0.25", .summary = "One step of heat diffusion.");
