genrule(
    name = "generate_records",
    srcs = [
        "records.proto",
        "//proto:protos",
    ],
    outs = [
        "records.pb.h",
        "records.pb.cc",
    ],
    cmd = "$(location @conda//:bin/protoc) -Iproto -I. -I$$(dirname $(location @conda//:bin/protoc))/../include " +
          "--cpp_out=$(GENDIR) $(location records.proto)",
    tools = ["@conda//:bin/protoc"],
)

cc_library(
    name = "records",
    srcs = ["records.pb.cc"],
    hdrs = ["records.pb.h"],
    copts = [
        "-w",
        "-O1",
    ],
    deps = ["//proto:api"],
)

cc_library(
    name = "journal",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    copts = ["-O1"],
    visibility = [
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":records",
        "//core:basics",
        "//proto:link",
        "@conda//:absl",
        "@conda//:sqlite",
    ],
)
