// The general tile kernels, for routines to call. Arguments go by position, and trailing ones may be left
// out.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

// (A, B, C, alpha=1, beta=1, trans_a=n, trans_b=n). With beta = 0, C is not read. A diagonal tile of a
// triangular or symmetric A or B counts as what it means, whatever its other half holds.
inline constinit const Kernel gemm("gemm");
// (A, C, alpha=1, beta=1, trans=n, uplo=lower), Hermitian when complex.
inline constinit const Kernel syrk("syrk");
// (A, B, side=left, uplo=lower, trans=n, diag=nonunit, alpha=1). A zero on the diagonal is Reason::singular.
inline constinit const Kernel trsm("trsm");
// (A, B, side=left, uplo=lower, trans=n, diag=nonunit, alpha=1)
inline constinit const Kernel trmm("trmm");
// (A)
inline constinit const Kernel potrf("potrf");
// (X, Y, alpha=1): Y += alpha X.
inline constinit const Kernel axpy("axpy");
// (X, alpha=1). With alpha = 0, X is not read.
inline constinit const Kernel scal("scal");
// (X, Y), of one shape and any two types.
inline constinit const Kernel copy("copy");
// (A, alpha=0, beta=0): beta on the array's diagonal and alpha elsewhere, in any type.
inline constinit const Kernel laset("laset");

}  // namespace tileyard::tile
