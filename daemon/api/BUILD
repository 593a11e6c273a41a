load("//tools:unity.bzl", "unity_library")

package(default_visibility = [
    "//daemon:__pkg__",
    "//tests/unit/daemon:__pkg__",
])

unity_library(
    name = "api",
    srcs = glob(["*.cc"]) + [
        "duration.h",
        "handler.h",
        "page.h",
    ],
    hdrs = ["method.h"],
    kind = "messages",
    deps = [
        "//core:basics",
        "//core/workflow:function_names",
        "//core/workflow:messages",
        "//daemon/arrays",
        "//daemon/calls",
        "//daemon/cluster",
        "//daemon/durability",
        "//daemon/execution",
        "//daemon/jobs",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/rebuild",
        "//daemon/recovery",
        "//daemon/strand",
        "//daemon/submissions",
        "//proto:standard",
        "//proto:storage_numbers",
    ],
)
