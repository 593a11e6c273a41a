package(default_visibility = ["//kernels/tile:__subpackages__"])

# The kernels that only the solvers call.
cc_library(
    name = "solvers",
    deps = [
        "//kernels/tile/solvers/bands",
        "//kernels/tile/solvers/conditioning",
        "//kernels/tile/solvers/diagonals",
        "//kernels/tile/solvers/lu",
        "//kernels/tile/solvers/merges",
        "//kernels/tile/solvers/qr",
        "//kernels/tile/solvers/spectra",
    ],
)
