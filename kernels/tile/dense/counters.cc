// Stand-ins for the kernels of Cholesky, which measure the runtime alone. A tile is one counter. A task adds
// 1 to its output, or spoils it if an input was not final, so a broken order is caught.
#include <tileyard/kernel.h>

#include <limits>

namespace tileyard {
namespace {

void count(double a, double b, double& out) {
  out = a == out + 1 && b == a ? a : std::numeric_limits<double>::quiet_NaN();
}

void empty_potrf(Tile<double> a) { ++a[0]; }
void empty_trsm(Tile<const double> a, Tile<double> b) { count(a[0], a[0], b[0]); }
void empty_syrk(Tile<const double> a, Tile<double> c) { count(a[0], a[0], c[0]); }
void empty_gemm(Tile<const double> a, Tile<const double> b, Tile<double> c) { count(a[0], b[0], c[0]); }

void empty_check(Tile<const double> a, Tile<double> out) {
  out[0] = a[0] == static_cast<double>(a.first_col() + 1) ? 0 : 1;
}

TILEYARD_KERNEL(empty_potrf, .parameters = "A", .summary = "Counts in place of potrf.");
TILEYARD_KERNEL(empty_trsm, .parameters = "A, B", .summary = "Counts in place of trsm.");
TILEYARD_KERNEL(empty_syrk, .parameters = "A, C", .summary = "Counts in place of syrk.");
TILEYARD_KERNEL(empty_gemm, .parameters = "A, B, C", .summary = "Counts in place of gemm.");
TILEYARD_KERNEL(empty_check, .parameters = "A, out", .summary = "1 if a counter is not final, otherwise 0.");

}  // namespace
}  // namespace tileyard
