load("//tools:unity.bzl", "unity_library")

package(default_visibility = ["//core:users"])

unity_library(
    name = "messages",
    srcs = ["messages.cc"],
    hdrs = ["messages.h"],
    deps = [
        "//core/layout",
        "//proto:workflow",
    ],
)

cc_library(
    name = "download_label",
    hdrs = ["download_label.h"],
)

cc_library(
    name = "function_names",
    hdrs = ["function_names.h"],
)

cc_library(
    name = "unwritten_name",
    hdrs = ["unwritten_name.h"],
)

cc_library(
    name = "runtime",
    hdrs = ["runtime.h"],
    deps = ["//kernels/sdk"],
)

unity_library(
    name = "language",
    srcs = [
        "arithmetic.cc",
        "lexer.cc",
        "parser.cc",
        "paths.cc",
    ],
    hdrs = [
        "arithmetic.h",
        "lexer.h",
        "parser.h",
        "paths.h",
        "size_limits.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":function_names",
        "//kernels/sdk",
        "@conda//:absl",
    ],
)

unity_library(
    name = "workflow_file",
    srcs = [
        "workflow_file.cc",
        "workflow_reader.cc",
        "workflow_reader.h",
        "yaml_tree.cc",
        "yaml_tree.h",
    ],
    hdrs = [
        "workflow_file.h",
    ],
    deps = [
        ":language",
        "//core/signature",
        "//proto:workflow",
        "@conda//:absl",
        "@conda//:yaml",
    ],
)

unity_library(
    name = "program",
    srcs = [
        "array_compiler.cc",
        "array_compiler.h",
        "code.h",
        "evaluator.cc",
        "evaluator.h",
        "expression_compiler.cc",
        "expression_compiler.h",
        "fusion.cc",
        "fusion.h",
        "interpreter.cc",
        "interpreter.h",
        "liveness.cc",
        "liveness.h",
        "outputs.cc",
        "outputs.h",
        "program.cc",
        "regular_calls.cc",
        "regular_calls.h",
        "scope.cc",
        "scope.h",
        "sources.cc",
        "sources.h",
        "step_compiler.cc",
        "step_compiler.h",
        "task_stream.cc",
        "task_stream.h",
        "tile_caller.cc",
        "tile_caller.h",
        "variables.cc",
        "variables.h",
    ],
    hdrs = [
        "program.h",
    ],
    deps = [
        ":download_label",
        ":function_names",
        ":language",
        ":messages",
        ":runtime",
        "//core:causes",
        "//core/signature",
        "//proto:workflow",
        "@conda//:absl",
    ],
)
