load("//core/plan:copts.bzl", "TASK_PATH_COPTS")

cc_library(
    name = "host",
    srcs = [
        "bound_call.cc",
        "flow_host.cc",
        "host_table.cc",
        "registry.cc",
    ],
    hdrs = glob(["*.h"]),
    copts = TASK_PATH_COPTS,
    linkopts = ["-ldl"],
    visibility = ["//agent:parts"],
    deps = [
        "//agent/pool",
        "//agent/team",
        "//core/plan",
        "//core/signature",
        "//core/workflow:runtime",
        "//kernels:given_kernel",
        "//kernels/sdk",
    ],
)
