# Every built-in kernel and routine. They register themselves through the SDK, as a plugin's do.
cc_library(
    name = "builtin",
    visibility = [
        "//agent:__subpackages__",
        "//client/cli/signatures:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/routines/arrays",
        "//kernels/routines/basics",
        "//kernels/routines/covariance",
        "//kernels/routines/elements",
        "//kernels/routines/solvers",
        "//kernels/routines/solvers/decompositions",
        "//kernels/routines/solvers/spectra",
        "//kernels/routines/sparse",
        "//kernels/tile",
    ],
    alwayslink = True,
)

cc_library(
    name = "command",
    hdrs = ["command.h"],
    visibility = [
        "//client/cli:__subpackages__",
        "//kernels:__subpackages__",
    ],
)
