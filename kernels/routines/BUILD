cc_library(
    name = "routines",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels:given_kernel",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/sdk:team",
        "//kernels/tile:headers",
    ],
    alwayslink = True,
)
