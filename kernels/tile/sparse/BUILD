package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "sparse",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # Without fused multiply-adds, every width of vector gives the same bits.
    copts = ["-ffp-contract=off"],
    linkopts = ["-ldl"],
    deps = [
        "//kernels/tile:blas",
        "//kernels/tile:headers",
        "@conda//:metis",
    ],
    alwayslink = True,
)
