// The command of the routines in kernels/fft. It is here since that plugin must build from the SDK alone.
#include "kernels/command.h"

namespace tileyard {

TILEYARD_COMMAND(fft, .topic = RoutineCommand::Topic::arrays,
                 .parameters = {{"A", "The array."},
                                {"axis", "Along this axis, counted from 0. Default: along every axis."},
                                {"norm", "The scaling, as in NumPy."}},
                 .result = "B", .variant = {"inverse", "ifft", "The inverse transform."},
                 .examples = {"cube.npy -o spectrum.npy", "@S --inverse --overwrite -o @X"});

}  // namespace tileyard
