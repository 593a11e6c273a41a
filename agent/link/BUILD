cc_library(
    name = "link",
    srcs = ["daemon_link.cc"],
    hdrs = ["daemon_link.h"],
    visibility = ["//agent:parts"],
    deps = [
        "//core:cluster_directory",
        "//proto:link_grpc",
        "//proto:transport",
    ],
)
