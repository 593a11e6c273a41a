load("//core/disk:rules.bzl", "stored_proto")

stored_proto(
    name = "tile_index",
    lite = True,
    deps = ["@conda//:protobuf"],
)

cc_library(
    name = "checkpoint",
    srcs = [
        "job_snapshots.cc",
        "stored_arrays.cc",
        "tile_file.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//agent:parts"],
    deps = [
        ":tile_index",
        "//agent/executor",
        "//agent/files",
        "//core/disk",
    ],
)
