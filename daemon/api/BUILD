package(default_visibility = [
    "//daemon:__subpackages__",
    "//tests:__subpackages__",
])

genrule(
    name = "generate_standard",
    srcs = glob(["*.proto"]),
    outs = [
        "health.pb.cc",
        "health.pb.h",
        "reflection.pb.cc",
        "reflection.pb.h",
    ],
    cmd = "$(location @conda//:bin/protoc) --cpp_out=$(GENDIR) $(SRCS)",
    tools = ["@conda//:bin/protoc"],
)

cc_library(
    name = "standard",
    srcs = [
        "health.pb.cc",
        "reflection.pb.cc",
    ],
    hdrs = [
        "health.pb.h",
        "reflection.pb.h",
    ],
    copts = [
        "-w",
        "-O1",
    ],
    deps = ["@conda//:protobuf"],
)

cc_library(
    name = "api",
    srcs = glob(["*.cc"]) + [
        "duration.h",
        "handler.h",
        "page.h",
    ],
    hdrs = ["method.h"],
    copts = ["-O1"],
    deps = [
        ":standard",
        "//daemon/state",
    ],
)
