load("//proto:precompiled.bzl", "PRECOMPILED")

cc_library(
    name = "jobs",
    srcs = [
        "checksum_queue.cc",
        "data_requests.cc",
        "disk_requests.cc",
        "job_messages.cc",
        "job_results.cc",
        "job_table.cc",
        "survey_queue.cc",
        "surveys.cc",
        "workflow_host.cc",
    ],
    hdrs = glob(["*.h"]),
    copts = PRECOMPILED,
    visibility = ["//agent:parts"],
    deps = [
        "//agent/checkpoint",
        "//agent/executor",
        "//agent/files",
        "//agent/survey",
        "//core/workflow:messages",
        "//core/workflow:program",
        "//proto:link",
        "//proto:precompiled",
        "//proto:storage_numbers",
        "@conda//:spdlog",
    ],
)
