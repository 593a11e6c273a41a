// The dense kernels, for routines to call. Arguments go by position, and trailing ones may be left out.
// With `split`, idle workers can help, at some cost in all.
#pragma once

#include <tileyard/flow.h>

namespace tileyard::tile {

// (A, B, C, alpha=1, beta=1, trans_a=n, trans_b=n, split=false). With beta = 0, C is not read. A diagonal
// tile of a triangular or symmetric A or B counts as what it means, whatever its other half holds.
inline constinit const Kernel gemm("gemm");
// (A, C, alpha=1, beta=1, trans=n, uplo=lower, split=false), Hermitian when complex.
inline constinit const Kernel syrk("syrk");
// (A, B, side=left, uplo=lower, trans=n, diag=nonunit, alpha=1, split=false). A zero on the diagonal is
// Reason::singular.
inline constinit const Kernel trsm("trsm");
// (A, B, side=left, uplo=lower, trans=n, diag=nonunit, alpha=1)
inline constinit const Kernel trmm("trmm");
// (A)
inline constinit const Kernel potrf("potrf");
// (A). A tile that is not positive definite becomes NaN, where potrf would fail the job.
inline constinit const Kernel try_potrf("try_potrf");

}  // namespace tileyard::tile
