cc_library(
    name = "arrays",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = [
        "-O3",
        "-ffp-contract=off",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/sdk",
        "//kernels/tile:headers",
        "@conda//:highway",
    ],
    alwayslink = True,
)
