# Casts, integer arithmetic and vectorised loops that give the same bits on every machine.
cc_library(
    name = "numbers",
    hdrs = glob(["*.h"]),
    visibility = ["//kernels/tile:__subpackages__"],
    deps = ["//kernels/sdk"],
)
