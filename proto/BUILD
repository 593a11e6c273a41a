load("//tools:unity.bzl", "unity_library")
load(":rules.bzl", "cc_proto")

filegroup(
    name = "protos",
    srcs = glob(["tileyard/**/*.proto"]),
    visibility = ["//visibility:public"],
)

# What a job is. The only messages that core/ may use.
cc_proto(
    name = "workflow",
    srcs = [
        "tileyard/v1/array.proto",
        "tileyard/v1/error.proto",
        "tileyard/v1/workflow.proto",
    ],
    visibility = [
        "//agent:__subpackages__",
        "//client:__subpackages__",
        "//core/workflow:__pkg__",
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["@conda//:protobuf"],
)

package_group(
    name = "programs",
    packages = [
        "//agent/...",
        "//client/...",
        "//daemon/...",
        "//tests/...",
    ],
)

cc_proto(
    name = "api",
    srcs = [
        "tileyard/v1/cluster.proto",
        "tileyard/v1/job.proto",
        "tileyard/v1/tileyard.proto",
    ],
    visibility = [":programs"],
    deps = [":workflow"],
)

cc_proto(
    name = "api_grpc",
    srcs = ["tileyard/v1/tileyard.proto"],
    grpc = True,
    visibility = [":programs"],
    deps = [
        ":api",
        "@conda//:grpc",
    ],
)

cc_proto(
    name = "link",
    srcs = ["tileyard/internal/link.proto"],
    visibility = [":programs"],
    deps = [":api"],
)

cc_proto(
    name = "link_grpc",
    srcs = ["tileyard/internal/link.proto"],
    grpc = True,
    visibility = [":programs"],
    deps = [
        ":link",
        "@conda//:grpc",
    ],
)

cc_library(
    name = "headers",
    hdrs = [source.replace(".proto", ".pb.h") for source in glob(["tileyard/**/*.proto"])],
    includes = ["."],
    visibility = ["//tools/precompiled:__pkg__"],
    deps = ["@conda//:protobuf"],
)

cc_library(
    name = "storage_numbers",
    hdrs = ["storage_numbers.h"],
    visibility = [":programs"],
)

unity_library(
    name = "transport",
    srcs = ["transport.cc"],
    hdrs = ["transport.h"],
    kind = "messages",
    visibility = [":programs"],
    deps = [
        ":workflow",
        "@conda//:grpc",
    ],
)

# The messages of gRPC's health and reflection services.
cc_proto(
    name = "standard",
    srcs = [
        "grpc/health/v1/health.proto",
        "grpc/reflection/v1/reflection.proto",
    ],
    visibility = ["//daemon:__subpackages__"],
    deps = ["@conda//:protobuf"],
)
