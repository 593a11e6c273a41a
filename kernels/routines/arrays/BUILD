cc_library(
    name = "arrays",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels:given_kernel",
        "//kernels/routines",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/sdk:team",
        "//kernels/tile:headers",
        "//kernels/tile/arrays",
    ],
    alwayslink = True,
)
