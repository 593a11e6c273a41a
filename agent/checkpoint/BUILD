genrule(
    name = "generate_tile_index",
    srcs = ["tile_index.proto"],
    outs = [
        "tile_index.pb.h",
        "tile_index.pb.cc",
    ],
    cmd = "$(location @conda//:bin/protoc) -I. --cpp_out=lite:$(GENDIR) $(location tile_index.proto)",
    tools = ["@conda//:bin/protoc"],
)

cc_library(
    name = "tile_index",
    srcs = ["tile_index.pb.cc"],
    hdrs = ["tile_index.pb.h"],
    copts = [
        "-w",
        "-O1",
    ],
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
    ],
)
