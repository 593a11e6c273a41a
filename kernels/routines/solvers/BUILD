cc_library(
    name = "solvers",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/sdk",
        "//kernels/tile:headers",
        "//kernels/tile/solvers",
        "//kernels/tile/solvers:handles",
    ],
    alwayslink = True,
)
