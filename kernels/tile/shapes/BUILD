# Views of a tile and its stored triangle, and checks of its shape.
cc_library(
    name = "shapes",
    hdrs = glob(["*.h"]),
    visibility = ["//kernels/tile:__subpackages__"],
    deps = ["//kernels/sdk"],
)
