load(":copts.bzl", "TASK_PATH_COPTS")

cc_library(
    name = "plan",
    srcs = [
        "call.cc",
        "copy_buffers.cc",
        "flow_array.cc",
        "planner.cc",
        "planner_expansion.cc",
    ],
    hdrs = glob(["*.h"]),
    copts = TASK_PATH_COPTS,
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//core/layout",
        "@conda//:absl",
        "@conda//:boost_headers",
    ],
)
