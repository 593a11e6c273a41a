load("//core/plan:copts.bzl", "TASK_PATH_COPTS")

cc_library(
    name = "executor",
    srcs = [
        "crew.cc",
        "executor.cc",
        "job.cc",
        "job_flow.cc",
        "job_flow_cuts.cc",
        "job_port.cc",
        "job_team.cc",
        "ready_queues.cc",
    ],
    hdrs = glob(["*.h"]),
    copts = TASK_PATH_COPTS,
    visibility = ["//agent:parts"],
    deps = [
        "//agent/fabric",
        "//agent/host",
        "//agent/memory",
        "//agent/pool",
        "//agent/team",
        "//core/plan",
    ],
)
