# Every tile kernel. A routine calls one by a handle: its own, or one from the handles.h beside the kernel.
cc_library(
    name = "tile",
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/tile/arrays",
        "//kernels/tile/checks",
        "//kernels/tile/copies",
        "//kernels/tile/dense",
        "//kernels/tile/elementwise",
        "//kernels/tile/formulas",
        "//kernels/tile/generators",
        "//kernels/tile/low_rank",
        "//kernels/tile/reductions",
        "//kernels/tile/solvers",
        "//kernels/tile/sparse",
        "//kernels/tile/stencils",
    ],
)
